"""What cly knows about each agent's command-line client."""
