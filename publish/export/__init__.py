"""Conversations as files to pass on: Markdown, JSON, one HTML file, or a static site."""
