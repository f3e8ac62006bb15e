"""Reading the history of Crush."""
