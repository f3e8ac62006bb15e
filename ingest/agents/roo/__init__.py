"""Read the history of Roo Code."""
