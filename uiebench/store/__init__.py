"""The directory in which every result is kept under a key, and how keys are made."""
