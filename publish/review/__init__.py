"""Have one model review the conversations that are pending."""
