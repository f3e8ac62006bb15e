"""Read the history of Muse Code."""
