"""Reading the history of Roo Code."""
