"""Locks between processes. The kernel frees one when its holder dies."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from cly.store.errors import ClyError
from cly.store.files import StrPath, make_private_folder

_QUIET_SECONDS = 1


@contextmanager
def locked(
    path: StrPath, *, wait: float, busy: ClyError, on_wait: Callable[[], None] | None = None
) -> Iterator[None]:
    """Hold the lock at `path`; raise `busy` if it is not free within `wait` seconds."""
    import filelock

    make_private_folder(os.path.dirname(path))
    lock = filelock.FileLock(path, mode=0o600)
    try:
        if on_wait and wait > _QUIET_SECONDS:
            with suppress(filelock.Timeout):
                lock.acquire(timeout=_QUIET_SECONDS)
            if not lock.is_locked:
                on_wait()
        if not lock.is_locked:
            lock.acquire(timeout=wait)
    except filelock.Timeout:
        raise busy from None
    try:
        yield
    finally:
        lock.release()
