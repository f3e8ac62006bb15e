"""The version of the program, and of the format that it stores."""

VERSION = "0.1.0"
FORMAT = 1
