"""Read the config file and the settings in it, and tell where cly keeps things."""
