"""Which session wrote a line, or led to a commit, going by what its tool calls wrote."""
