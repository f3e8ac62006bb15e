"""Private folders, and files that appear whole or not at all."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

StrPath = str | os.PathLike[str]


def make_private_folder(path: StrPath) -> None:
    """Create the folder and its missing parents, each with mode 0700."""
    if os.path.isdir(path):
        return
    parent = os.path.dirname(os.path.abspath(path))
    if parent != os.path.abspath(path):
        make_private_folder(parent)
    try:
        os.mkdir(path, 0o700)
    except FileExistsError:
        if not os.path.isdir(path):
            raise


def create_private(path: StrPath, mode: int = 0o600) -> io.BufferedRandom:
    """Open a file that must not exist yet."""
    return open(path, "x+b", opener=lambda name, flags: os.open(name, flags, mode))


def sync_folder(path: StrPath) -> None:
    """Make a rename in this folder survive a power cut. Windows has no such call."""
    if os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def start_writeback(descriptor: int, offset: int, length: int) -> None:
    """Make the coming fsync short. Linux starts writing these pages, and keeps them as it does."""
    if sys.platform == "linux":
        with suppress(OSError):
            os.posix_fadvise(descriptor, offset, length, os.POSIX_FADV_DONTNEED)


@contextmanager
def replacing(
    path: StrPath, *, mode: int = 0o600, durable: bool = True
) -> Iterator[io.BufferedRandom]:
    """Yield a file that takes the place of `path` when the block ends without an error."""
    folder = os.path.dirname(os.path.abspath(path))
    make_private_folder(folder)
    temporary = os.path.join(folder, f".cly-{os.urandom(6).hex()}.tmp")
    try:
        with create_private(temporary, mode) as out:
            yield out
            if durable:
                out.flush()
                os.fsync(out.fileno())
        os.replace(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    if durable:
        sync_folder(folder)


def write_atomic(path: StrPath, data: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    with replacing(path, mode=mode, durable=durable) as out:
        out.write(data)
