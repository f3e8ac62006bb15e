"""Find the conversations that died in a crash, and bring them back."""
