"""Scoring a class for each pixel."""
