"""Give agents read-only tools on the archive, over the Model Context Protocol."""
