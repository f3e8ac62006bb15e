"""Locks between processes. The kernel frees one when its holder dies."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from cly.store.errors import ClyError
from cly.store.files import StrPath, make_private_folder


@contextmanager
def locked(path: StrPath, *, wait: float, busy: ClyError) -> Iterator[None]:
    """Hold the lock at `path`; raise `busy` if it is not free within `wait` seconds."""
    import filelock

    make_private_folder(os.path.dirname(path))
    lock = filelock.FileLock(path, mode=0o600)
    try:
        lock.acquire(timeout=wait)
    except filelock.Timeout:
        raise busy from None
    try:
        yield
    finally:
        lock.release()
