"""Lock between processes. The kernel frees a lock when its holder dies."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cly.store.errors import ClyError
from cly.store.system.files import StrPath, make_private_folder

_QUIET_SECONDS = 1
_POLL_SECONDS = 0.05


@contextmanager
def locked(
    path: StrPath, *, wait: float, busy: ClyError, on_wait: Callable[[], None] | None = None
) -> Iterator[None]:
    """Hold the lock at `path`; raise `busy` if it is not free within `wait` seconds."""
    make_private_folder(os.path.dirname(path))
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        started = time.monotonic()
        while not try_lock(descriptor):
            waited = time.monotonic() - started
            if waited >= wait:
                raise busy
            if on_wait and waited >= _QUIET_SECONDS:
                on_wait()
                on_wait = None
            time.sleep(_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


def try_lock(descriptor: int) -> bool:
    """Lock a file until it is closed. Importing filelock would take longer than a whole hook."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
