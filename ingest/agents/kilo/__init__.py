"""Reading the history of Kilo Code."""
