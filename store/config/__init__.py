"""The config file, the settings in it, and where cly keeps things."""
