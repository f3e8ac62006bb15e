"""One file for each agent whose store cly can write a session into."""
