"""Hold the agents that cly starts, each in a folder with its flags, hooks and store."""
