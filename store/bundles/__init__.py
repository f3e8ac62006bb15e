"""Bundles: a few sessions in one file, named by its hash, and the stores that hold them."""
