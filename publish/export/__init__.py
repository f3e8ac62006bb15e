"""Export conversations to pass on: as Markdown, JSON, one HTML file, or a static site."""
