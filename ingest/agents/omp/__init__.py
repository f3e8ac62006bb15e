"""Reading the history of Oh My Pi."""
