"""Places outside the library: reaching them, naming them, and encrypting what goes there."""
