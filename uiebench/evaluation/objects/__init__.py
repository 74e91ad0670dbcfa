"""Scoring boxes and instance masks."""
