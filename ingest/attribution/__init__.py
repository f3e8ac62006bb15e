"""Tell which session wrote a line, or led to a commit, by what its tool calls wrote.

Writing means an editing tool, `apply_patch`, or text that the shell sends to a file, unless the
call was refused. White space, quotes, commas and semicolons are ignored, and lines may be split or
joined. A common line such as `}` counts only beside lines that tell more. Of several edits, the one
with the longest run of lines wins, and then the latest.
"""
