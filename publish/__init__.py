"""Get value out of the library: reviews, notes, the viewer and MCP."""
