"""Save what is running as a snapshot, and bring it back."""
