"""Open the SQLite files in `.cache`, any of which may be deleted at any time."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from cly.store.caches.sqlite_features import require_features
from cly.store.system.files import draft_name, make_private_folder

_WAIT_SECONDS = 120
_PAGE_BYTES = 16384


def open_cache(path: Path | None, schema: str) -> sqlite3.Connection:
    """Connect, creating the tables if need be. A new table or column needs a new file name.

    With no path the cache lives in memory.
    """
    require_features()
    if path and not path.exists():
        make_private_folder(path.parent)
        _create(path, schema)
    connection = sqlite3.connect(
        path or ":memory:", timeout=_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        connection.execute("PRAGMA synchronous = NORMAL")
        _create_tables(connection, schema)
    except BaseException:
        connection.close()
        raise
    return connection


def private_copy(path: Path, schema: str, *, in_memory: bool) -> sqlite3.Connection:
    """Open a nameless copy of the cache, or a new one, for a disk that cannot be written."""
    require_features()
    place = ":memory:" if in_memory else ""
    connection = sqlite3.connect(place, isolation_level=None, check_same_thread=False)
    # With a write-ahead log beside it, the file alone may be half-way through a change.
    if not os.path.lexists(f"{path}-wal"):
        address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as original:
            original.backup(connection)
    _create_tables(connection, schema)
    return connection


@contextmanager
def writing(connection: sqlite3.Connection) -> Iterator[None]:
    """Run the block in one SQLite transaction, or as a part of the one that is already open."""
    if connection.in_transaction:
        yield
        return
    connection.execute("BEGIN IMMEDIATE")
    try:
        yield
        connection.commit()
    finally:
        connection.rollback()


@contextmanager
def writing_if_free(connection: sqlite3.Connection) -> Iterator[None]:
    """Write as `writing` does, but raise OperationalError at once if another process is writing."""
    connection.execute("PRAGMA busy_timeout = 0")
    try:
        with writing(connection):
            yield
    finally:
        connection.execute(f"PRAGMA busy_timeout = {_WAIT_SECONDS * 1000}")


def _create_tables(connection: sqlite3.Connection, schema: str) -> None:
    if not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        connection.executescript(f"BEGIN; {schema}; COMMIT")


def _create(path: Path, schema: str) -> None:
    """Create an empty cache file.

    It is built aside and linked in, because two processes may find the cache missing at once.
    """
    image = sqlite3.connect(":memory:")
    image.executescript(f"PRAGMA page_size = {_PAGE_BYTES}; {schema}")
    pages = bytearray(image.serialize())
    image.close()
    pages[18:20] = b"\2\2"  # The header's mark for write-ahead logging.
    draft = path.with_name(draft_name())
    try:
        draft.touch(0o600)
        draft.write_bytes(pages)
        for suffix in ("-wal", "-shm") if not path.exists() else ():
            path.with_name(path.name + suffix).unlink(missing_ok=True)
        try:
            os.link(draft, path)
        except FileExistsError:
            pass
        except OSError:  # A file system without hard links.
            os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)
