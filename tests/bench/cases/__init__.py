"""One module for each area, found by its name."""
