"""Keep a worker's log in two files of bounded size."""

import os
from contextlib import suppress

LARGEST_BYTES = 512_000


def append(path: str, line: str) -> None:
    """Add a line to a log, and ignore any failure.

    A log that cannot be written, as on a full disk, must not end the worker.
    """
    data = f"{line}\n".encode(errors="replace")
    with suppress(OSError):
        if os.path.exists(path) and os.path.getsize(path) + len(data) > LARGEST_BYTES:
            os.replace(path, f"{path}.1")
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(data)
