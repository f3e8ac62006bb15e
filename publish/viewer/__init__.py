"""Serve the read-only local site, whose rendering exports share."""
