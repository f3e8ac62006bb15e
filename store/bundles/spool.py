"""Hold a bundle's unpacked files in one nameless temporary file, which no crash leaves behind."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Self

from cly.store.config.locations import state_home
from cly.store.system.files import make_private_folder

BLOCK_BYTES = 1 << 20
_ABANDONED_SECONDS = 86400


class Spool:
    """A spool is one temporary file that holds many files.

    They are added one after another, and read back by number as often as needed.
    """

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(dir=scratch_home())  # noqa: SIM115
        self._ends = [0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        with suppress(OSError):  # Closing flushes, and the disk may be full.
            self._file.close()

    def add(self, pieces: Iterable[bytes]) -> int:
        """Append a file, and return its size."""
        self._file.seek(self._ends[-1])
        size = sum(map(self._file.write, pieces))
        self._ends.append(self._ends[-1] + size)
        return size

    def read(self, number: int) -> Iterator[bytes]:
        """Yield a file in pieces that end on line ends."""
        return whole_lines(self._file, self._ends[number], self._ends[number + 1])


def whole_lines(file: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    """Yield a range of a file in large pieces, each ending on a line end unless it is the last."""
    while start < end:
        file.seek(start)
        piece = file.read(min(BLOCK_BYTES, end - start))
        if not piece:
            return
        if not piece.endswith(b"\n"):
            piece += file.readline(end - start - len(piece))
        start += len(piece)
        yield piece


def scratch_home() -> Path:
    """Return the folder for temporary files, and make it if need be.

    It is on the disk, because /tmp is often memory and a session can be larger than that.
    """
    folder = Path(state_home(), "transfers")
    make_private_folder(folder)
    return folder


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield a temporary folder for files that need a name.

    The folders of commands that were killed are cleared away first.
    """
    home = scratch_home()
    for left in home.iterdir():
        with suppress(OSError):
            if time.time() - os.stat(left).st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(left)
    with tempfile.TemporaryDirectory(dir=home) as folder:
        yield Path(folder)
