"""Getting conversations into the library. Never writes to a source."""
