"""Checking, repairing and compacting the library."""
