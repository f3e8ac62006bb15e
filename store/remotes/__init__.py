"""Reach and name places outside the library, and encrypt what goes there."""
