"""Reading the history of Cursor."""
