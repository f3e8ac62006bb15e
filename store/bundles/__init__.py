"""Pack a few sessions into one file that is named by its hash, and keep such bundles in stores."""
