"""A reader to build on, for an agent whose sessions are rows of a database."""

import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from cly.ingest import database, layout
from cly.ingest.reader import Archive, Reader, Source, SourceFile
from cly.store.errors import ClyError

if TYPE_CHECKING:
    from sqlite3 import Connection

Row = tuple[str, dict[str, object]]  # the table's name, and the values by column

ROWS = "rows.jsonl"
_ROW_BYTES = 2000  # This is for planning only: measuring would read every row.
_MOST_CHECKED_BYTES = 256_000_000


class Listed(Struct, array_like=True):
    """A session as discovery sees it."""

    id: str
    parent: str | None
    stamp: str
    size: int
    modified: float
    path: str = ""

    def count(self, rows: int, changes: object) -> None:
        """Take in the number of the session's rows in a table, and a sum of their changes."""
        self.stamp += f",{rows}:{changes}"
        self.size += rows * _ROW_BYTES


class Table:
    """A reader of a table's rows by one key, with whatever columns this version of it has."""

    def __init__(
        self,
        connection: "Connection",
        table: str,
        key: str,
        *order: str,
        json: Collection[str] = ("data",),
        only: Collection[str] = (),
    ) -> None:
        """Prepare the query for a table's rows.

        The columns in `json` hold JSON. With `only`, no other column is read.
        """
        present = database.columns(connection, table)
        self._connection, self._table = connection, table
        self._names = [name for name in present if name in only or not only]
        self._json = [name for name in self._names if name in json]
        quoted = {name: database.quoted(name) for name in self._names}
        quoted |= {name: f"CAST({name} AS BLOB)" for name in self._json}
        sort = ", ".join([name for name in order if name in (*present, "rowid")] or [key])
        query = f"SELECT {', '.join(quoted.values())} FROM {table} WHERE {key} = ? ORDER BY {sort}"
        self._query = query if key in present else ""

    def rows(self, key: object) -> Iterator[Row]:
        for values in self._connection.execute(self._query, [key]) if self._query else ():
            row = dict(zip(self._names, values, strict=True))
            for name in self._json:
                row[name] = database.embedded(row[name])
            yield self._table, row


class RowReader(Reader):
    """A reader whose `discover` makes its sources with `family_sources`."""

    def rows(self, session_id: str, path: str) -> Iterable[Row]:
        """Yield one session's rows from the database at `path`, in the order for its parser."""
        raise NotImplementedError

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        directory, *pairs = source.related
        own = partial(self._native, source.session_id, source.path)
        children = [
            SourceFile(f"subagents/{child}.jsonl", produce=partial(self._native, child, path))
            for child, path in zip(pairs[::2], pairs[1::2], strict=True)
        ]
        main = SourceFile(ROWS, produce=own, parsed=True)
        return [main, *children, *layout.directory_file(directory)]

    def _native(self, session_id: str, path: str) -> Iterator[bytes]:
        return database.json_lines(self.rows(session_id, path))


def family_sources(store: Path, sessions: Iterable[Listed], directory: str = "") -> list[Source]:
    """Return a source for each session that is no other's subagent, related to its subagents."""
    by_id = {listed.id: listed for listed in sessions}
    sources = []
    for members in layout.families({listed.id: listed.parent for listed in by_id.values()}):
        first, *children = family = [by_id[member] for member in members]
        sources.append(
            Source(
                first.id,
                str(store),
                first.path,
                " ".join([listed.stamp for listed in family]) + directory,
                sum([listed.size for listed in family]),
                max([listed.modified for listed in family]),
                (directory, *[word for child in children for word in (child.id, child.path)]),
            )
        )
    return sources


def stamped_rows(connection: "Connection", table: str) -> Iterator[tuple[dict[str, object], str]]:
    """Yield each row of a table of sessions, with a stamp that differs when the row does."""
    names = database.columns(connection, table)
    for values in connection.execute(f"SELECT * FROM {table}") if names else ():
        yield dict(zip(names, values, strict=True)), str(zlib.crc32(repr(values).encode()))


def checksums(connection: "Connection", table: str, key: str, where: str = "1") -> dict[str, int]:
    """Return a checksum of a table's rows for each value of the SQL expression `key`.

    It shows an edit that leaves ids and times alone. A large database gets none, since all of it
    would be read whenever its agent writes.
    """
    from cly.store.git.deflate import crc32

    names = database.columns(connection, table)
    measure = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    if not names or connection.execute(measure).fetchone()[0] > _MOST_CHECKED_BYTES:
        return {}
    connection.create_function("crc32", 1, crc32)
    row = " || ".join([f"ifnull({database.quoted(name)}, '')" for name in names])
    rows = f"SELECT {key} AS owner, crc32(CAST({row} AS BLOB)) AS crc FROM {table} WHERE {where}"
    # The limit keeps SQLite from sorting the rows' text, which would go to a temporary file.
    return dict(connection.execute(f"SELECT owner, sum(crc) FROM ({rows} LIMIT -1) GROUP BY 1"))


def stamp_content(
    connection: "Connection", sessions: Mapping[str, Listed], table: str, key: str = "session_id"
) -> None:
    """Make the stamp of each session depend on what its rows in a table hold."""
    for name, checksum in checksums(connection, table, key).items():
        if name in sessions:
            sessions[name].stamp += f",{checksum}"


def still_there(rows: Iterable[Row], session_id: str) -> list[Row]:
    """Return a session's own rows. Raises ClyError if the agent has deleted them meanwhile."""
    if found := list(rows):
        return found
    raise ClyError(f"session {session_id} vanished from the database", code="source-unreadable")
