"""Import conversations from files: exports of other tools, and the original cly."""
