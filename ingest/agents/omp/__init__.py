"""Read the history of Oh My Pi."""
