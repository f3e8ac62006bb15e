"""Read an agent's SQLite database, even while it is open, without writing in its folder."""

import os
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from cly.ingest.parsing import JSON_FAILURES, repaired_json
from cly.ingest.records import batched
from cly.ingest.scan import Scan
from cly.store.errors import ClyError

if TYPE_CHECKING:
    from sqlite3 import Connection

T = TypeVar("T")

_LOCK_WAIT_SECONDS = 2
_CLOCK_TICK_SECONDS = 0.02


class UnknownSchema(Exception):
    """The database is sound, but its tables are not those that the reader knows."""


def listing(
    scan: Scan,
    path: str,
    shape: type[list[T]],
    query: "Callable[[Connection], list[T]]",
    known_tables: str = "*",
) -> list[T]:
    """Return what `query` finds, running it once for each change of the database.

    A failure goes to `scan`, and so does a table with rows that matches no pattern in
    `known_tables`, which names both the tables that the reader takes and those that it leaves.
    """
    # A reader that learns of a table must look again, also at a database that has not changed.
    current = f"{stamp(path)} {zlib.crc32(known_tables.encode())}"

    def run() -> tuple[list[T], list[str]]:
        # A write within the same tick of the file clock would leave the stamp as it is.
        if abs(time.time() - modified(path)) < _CLOCK_TICK_SECONDS:
            time.sleep(_CLOCK_TICK_SECONDS)
        with snapshot(path) as database:
            return query(database), filled_tables(database, known_tables.split())

    try:
        both: Any = tuple[shape, list[str]]  # type: ignore[valid-type]
        found, unknown = scan.remember(path, current, both, run)
        if unknown:
            scan.unknown(path, f"holds rows in tables that cly does not know: {', '.join(unknown)}")
        return list(found)
    except UnknownSchema as error:
        scan.needs_export(path, f"unknown database schema: {error}")
    except ClyError as error:
        scan.fail(path, error.message, code=error.code)
    except OSError as error:
        scan.fail(path, error.strerror or str(error))
    return []


@contextmanager
def snapshot(path: str) -> "Iterator[Connection]":
    """Give one consistent view, with the write-ahead log's rows. Raises ClyError or OSError."""
    import sqlite3

    before, log = _stamp(os.stat(path)), _status(path + "-wal")
    shared = os.path.exists(path + "-shm")
    # Opened in the usual way, an idle database in WAL mode would get -wal and -shm files.
    idle = not (log and shared) and _uses_wal(path)

    def check_unchanged() -> None:
        """Raise ClyError if a database that was idle has changed.

        An idle database is read without a lock, so a writer can make it look damaged.
        """
        if idle and _stamp(_status(path)) != before:
            cause = "the database changed while it was read; capture again"
            raise ClyError(cause, code="source-locked") from None

    try:
        if log and log.st_size and not shared:
            yield _private_copy(path, before + _stamp(log), os.getpid())
            return
        with closing(_connect(path, "immutable=1" if idle else "readonly_shm=1")) as database:
            yield database
        check_unchanged()
    except sqlite3.Error as error:
        check_unchanged()
        if "locked" in str(error) or "readonly" in str(error):
            raise ClyError(
                f"the database is locked by another program ({error}); capture again later",
                code="source-locked",
            ) from None
        cause = f"the database is damaged or cannot be opened ({error})"
        raise ClyError(cause, code="source-unreadable") from None


def stamp(path: str) -> str:
    """Return a text that changes with every write, also one that has only reached the log."""
    return _stamp(_status(path), _status(path + "-wal"))


def modified(path: str) -> float:
    statuses = (_status(path), _status(path + "-wal"))
    return max([status.st_mtime for status in statuses if status], default=0)


def columns(database: "Connection", table: str) -> list[str]:
    """Return a table's columns, or none if there is no such table."""
    return [name for (name,) in database.execute("SELECT name FROM pragma_table_info(?)", [table])]


def filled_tables(database: "Connection", known: Iterable[str] = ()) -> list[str]:
    """Return the tables that have rows, except those that match a pattern in `known`."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage ORDER BY name"
    patterns = ["sqlite_*", *known]
    return [
        table
        for (table,) in database.execute(query).fetchall()
        if not any(fnmatchcase(table, pattern) for pattern in patterns)
        and database.execute(f"SELECT 1 FROM {quoted(table)} LIMIT 1").fetchone()
    ]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def require(database: "Connection", table: str, *wanted: str) -> None:
    present = columns(database, table)
    if missing := [name for name in wanted if name not in present]:
        raise UnknownSchema(f"no column {table}.{missing[0]}" if present else f"no table {table}")


def embedded(data: bytes | None) -> msgspec.Raw | str | None:
    """Return a JSON column as part of a line, so that redaction sees its strings, or as text."""
    if data is None:
        return None
    try:
        line = msgspec.json.format(data, indent=-1)
        if not line.isascii():
            line.decode()
        return msgspec.Raw(line)
    except JSON_FAILURES:
        try:
            return msgspec.Raw(repaired_json(data))
        except JSON_FAILURES:
            return data.decode(errors="replace")


def json_lines(rows: Iterable[tuple[str, dict[str, object]]]) -> Iterator[bytes]:
    """Yield the native copy of rows: one `{"table": ..., "row": ...}` a line."""
    encode = msgspec.json.Encoder().encode
    return batched(encode({"table": table, "row": row}) + b"\n" for table, row in rows)


def _connect(path: str, option: str) -> "Connection":
    import sqlite3

    address = f"{Path(path).absolute().as_uri()}?mode=ro&{option}"
    database = sqlite3.connect(
        address, uri=True, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    database.text_factory = lambda text: text.decode(errors="replace")
    database.execute("BEGIN")
    return database


@lru_cache(maxsize=1)
def _private_copy(path: str, _version: str, _process: int) -> "Connection":
    """Open a temporary copy of a database and its log.

    SQLite cannot read a log without making its index, which a backup may have left out.
    """
    import shutil
    import tempfile

    # The open files outlive the folder, so nothing of the copy is left behind.
    with tempfile.TemporaryDirectory(prefix="cly-", ignore_cleanup_errors=True) as folder:
        copy = os.path.join(folder, "copy")
        for suffix in ("", "-wal"):
            shutil.copyfile(path + suffix, copy + suffix)
        database = _connect(copy, "cache=private")
        database.execute("SELECT count(*) FROM sqlite_master").fetchall()
        return database


def _uses_wal(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(20)[18:19] == b"\2"


def _status(path: str) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _stamp(*statuses: os.stat_result | None) -> str:
    # No ctime: SQLite, run by root, sets the owner of every log that it opens.
    return ",".join([f"{s.st_ino}:{s.st_size}:{s.st_mtime_ns}" for s in statuses if s])
