"""Notes in a vault: publishing conversations, and filing the plans that a model made."""
