"""Reading the history of Mistral Vibe."""
