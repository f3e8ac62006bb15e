"""Reading the history of Markdown diaries."""
