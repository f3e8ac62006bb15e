"""Read the history of OpenCode."""
