"""One extractor for each agent whose records hold tool calls and usage."""
