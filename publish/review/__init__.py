"""Catching up: having one model review the conversations that are pending."""
