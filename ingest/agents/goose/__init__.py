"""Read the history of Goose."""
