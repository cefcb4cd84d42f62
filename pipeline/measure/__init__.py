"""Measures readings against the truth."""
