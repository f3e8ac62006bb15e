"""Read the history of Crush."""
