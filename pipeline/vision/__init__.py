"""Finds the blank form on a scan and cuts out what was added to it."""
