"""Putting `cly hook` into the agents' settings, and taking it out again."""
