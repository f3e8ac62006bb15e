"""Read the history of Markdown diaries."""
