"""Take the steps of a capture, from looking at the stores to the commit."""
