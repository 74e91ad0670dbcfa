"""What a run hands to the analyses, and the results folder that they write and the report reads."""

from uiebench.results.csv import read_table

__all__ = ["read_table"]
