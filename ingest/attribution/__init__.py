"""Tell which session wrote a line, or led to a commit, by what its tool calls wrote."""
