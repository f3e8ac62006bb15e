"""Write notes to a vault: publish conversations, and file the plans that a model made."""
