"""Put `cly hook` into the agents' settings, and take it out again."""
