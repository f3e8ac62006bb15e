"""Start and resume pi."""
