"""Record which client process held which conversation, and how it ended."""
