"""Reading the history of Muse Code."""
