"""Vaults: the places that notes are written to, and the rules for their paths."""
