"""Start and resume Muse Code."""
