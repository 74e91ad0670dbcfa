"""From a finished plan to a results folder."""
