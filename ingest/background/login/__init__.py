"""Run a command when the user logs in, with one file for each way that a system has for that."""
