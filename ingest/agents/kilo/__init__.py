"""Read the history of Kilo Code."""
