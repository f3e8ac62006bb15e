"""Reading the history of Goose."""
