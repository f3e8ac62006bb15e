"""cly on Windows' own Python, under Wine."""
