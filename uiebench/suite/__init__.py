"""A suite file: its keys, reading it, and the one that `init` writes."""
