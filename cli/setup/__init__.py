"""Ask the questions of `cly setup`, and take its steps."""
