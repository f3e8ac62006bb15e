"""The agents that can be asked for a review, one file each."""
