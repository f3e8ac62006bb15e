"""Open the activity index: in the library's cache, or in a stand-in for this process."""

import os
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path

from cly.ingest.activity.rows import FILE, SCHEMA
from cly.store.caches.connection import open_cache, private_copy
from cly.store.library import Library

# All threads share a stand-in, so that each request goes on with the work of the last.
_STAND_IN_LOCK = threading.RLock()


@contextmanager
def connected(library: Library) -> Iterator[sqlite3.Connection]:
    path = library.cache_folder / FILE
    connection = _writable(path) if library.git_folder.exists() else open_cache(None, SCHEMA)
    if connection:
        with closing(connection):
            yield connection
    else:
        with _STAND_IN_LOCK:
            yield _stand_in(path)


def _writable(path: Path) -> sqlite3.Connection | None:
    """Open the index for writing, or return None on a disk that is read-only or full."""
    try:
        if not path.exists():
            for file in path.parent.glob("activity-*.sqlite*"):
                if file.name < FILE:  # An earlier release's.
                    file.unlink(missing_ok=True)
        elif not os.access(path, os.W_OK):
            return None
        return open_cache(path, SCHEMA)
    except (OSError, sqlite3.OperationalError):
        return None


@cache
def _stand_in(path: Path) -> sqlite3.Connection:
    return private_copy(path, SCHEMA, in_memory=False)
