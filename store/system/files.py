"""Make private folders, and write files that appear whole or not at all."""

import errno
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cly.store.system.held_files import when_free

StrPath = str | os.PathLike[str]
_NO_FULL_SYNC = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL, errno.ENOTTY)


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


def is_apple_double(name: str) -> bool:
    """Return whether this is where macOS keeps another file's attributes, on a foreign disk."""
    return name.startswith("._")


def replace_file(source: StrPath, target: StrPath) -> None:
    """Rename `source` to `target`, waiting briefly for a program that holds either."""
    when_free(lambda: os.replace(source, target))


def remove_file(path: StrPath) -> None:
    """Delete the file if it is there, waiting briefly for a program that holds it."""
    with suppress(FileNotFoundError):
        when_free(lambda: os.unlink(path))


def sync_file(descriptor: int) -> None:
    """Make what was written survive a power cut, ahead of anything written later.

    On macOS, fsync leaves it in the drive's cache, which writes in any order.
    """
    if sys.platform == "darwin":
        import fcntl

        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as error:
            if error.errno not in _NO_FULL_SYNC:  # Network drives have only fsync.
                raise
    os.fsync(descriptor)


def sync_folder(path: StrPath) -> None:
    """Make a rename in this folder survive a power cut. Windows has no such call."""
    if os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_file(descriptor)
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
    temporary = os.path.join(folder, draft_name())
    try:
        with create_private(temporary, mode) as out:
            yield out
            if durable:
                out.flush()
                sync_file(out.fileno())
        replace_file(temporary, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
    if durable:
        sync_folder(folder)


def write_atomic(path: StrPath, data: bytes, *, mode: int = 0o600, durable: bool = True) -> None:
    with replacing(path, mode=mode, durable=durable) as out:
        out.write(data)


def draft_name() -> str:
    """Return a name for a file that is still being written."""
    return f".cly-{os.urandom(6).hex()}.tmp"


def is_draft(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name.startswith(".cly-") and name.endswith(".tmp")


def remove_drafts(folder: StrPath) -> None:
    """Delete the unfinished files that a killed command left in a folder."""
    for name in filter(is_draft, names_in(folder)):
        remove_file(os.path.join(folder, name))


def names_in(folder: StrPath) -> list[str]:
    """Return the names in a folder, in no order, or none if there is no such folder."""
    return os.listdir(folder) if os.path.isdir(folder) else []


def begins_with(path: StrPath, mark: bytes) -> bool:
    """Tell whether a path is a file that has this mark at its start."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(len(mark)) == mark
