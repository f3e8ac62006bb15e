"""Search by meaning. It is off until the config file names a model, and needs the extra."""
