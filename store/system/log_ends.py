"""Read the two ends of an agent's log, which may be far too large to read for a quick answer."""

import os
from collections.abc import Iterator


def log_ends(path: str, size: int) -> Iterator[bytes]:
    """Yield about `size` bytes from each end, cut between lines and never twice.

    The line that the start ends in is read on for as much again, since a first record can be long.
    """
    with open(path, "rb") as log:
        yield log.read(size - 1) + log.readline(size)
        if (tail := os.fstat(log.fileno()).st_size - size) > log.tell():
            log.seek(tail - 1)
            log.readline()
        yield log.read(size)


def lines_from_end(path: str, size: int) -> Iterator[bytes]:
    """Yield the lines, the last one first. A line longer than `size` bytes may come cut."""
    with open(path, "rb") as log:
        end, rest = log.seek(0, os.SEEK_END), b""
        while end:
            start = log.seek(max(0, end - size))
            rest, *lines = (log.read(end - start) + rest[:size]).split(b"\n")
            yield from reversed(lines)
            end = start
        yield rest
