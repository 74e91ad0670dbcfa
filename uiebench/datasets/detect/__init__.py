"""Telling a folder's format, for `uiebench init`."""
