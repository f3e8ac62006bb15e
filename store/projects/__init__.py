"""The user's own repositories, which sessions belong to."""
