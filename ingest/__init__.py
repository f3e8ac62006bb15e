"""Get conversations into the library, without ever writing to a source."""
