"""Hold what can be rebuilt from the library: the catalog, the text index and the derived files."""
