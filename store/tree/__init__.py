"""The committed tree: its layout, its sessions, and what must be true of them."""
