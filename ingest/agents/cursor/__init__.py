"""Read the history of Cursor."""
