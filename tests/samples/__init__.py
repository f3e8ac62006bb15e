"""Stores written by the real agent CLIs. `python -m tests.samples [NAME...]` makes them again."""
