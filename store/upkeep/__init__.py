"""Check, repair and compact the library."""
