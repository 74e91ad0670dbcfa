"""The report's tables, in no format yet."""
