"""Rank a search: find a query's forms and where they stand, then score them and cut snippets."""
