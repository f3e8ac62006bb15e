"""Login services: one file for each way that a system runs a command when its user logs in."""
