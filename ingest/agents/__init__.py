"""Hold the agents that cly reads, each in a folder with its reader and its activity."""
