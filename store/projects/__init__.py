"""Read the user's own repositories, to which sessions belong."""
