"""Search by meaning. This is off until the config file names a model, and needs the extra."""
