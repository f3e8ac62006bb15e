"""Read the history of Mistral Vibe."""
