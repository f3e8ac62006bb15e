"""OpenCode: the rows of one session in `opencode.db`, or the JSON files of older versions."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from cly.ingest import database, layout
from cly.ingest.parsing import BaseParser, Content, State, Time, records, texts
from cly.ingest.reader import Archive, Complain, Parser, Reader, Source, SourceFile
from cly.ingest.scan import Found, Scan, stamp
from cly.store.errors import ClyError
from cly.store.system.times import stored_time

if TYPE_CHECKING:
    from sqlite3 import Connection

Row = tuple[str, dict[str, object]]

# The database also holds credentials and share secrets, so tables are named, never enumerated.
_CHILD_TABLES = ("message", "part", "session_message", "todo")
_ROW_BYTES = 2000  # for planning only: measuring would read every row
_MESSAGE_BYTES = 4 * _ROW_BYTES
_BOTH_WRITTEN_MS = 1000
_UNTITLED = ("New session - ", "Child session - ")


class _Times(Struct, gc=False):
    created: Time = None


class _Data(Struct, gc=False):
    role: str | None = None
    type: str | None = None
    text: str | None = None
    content: Content = None
    synthetic: bool | None = None
    ignored: bool | None = None
    summary: object = None  # true on a compaction summary; a diff summary on a user's message
    model_id: str | None = msgspec.field(default=None, name="modelID")
    parent_id: str | None = msgspec.field(default=None, name="parentID")
    time: _Times | None = None
    title: str | None = None
    directory: str | None = None


class _Row(Struct, gc=False):
    id: str | None = None
    type: str | None = None
    parent_id: str | None = None
    title: str | None = None
    directory: str | None = None
    time_created: Time = None
    time_updated: Time = None
    data: _Data | None = None


class _Line(Struct, gc=False):
    table: str
    row: _Row


class _State(State):
    latest: float = 0  # the last write to a `message` or `part` row


class OpenCodeParser(BaseParser[_State]):
    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        for line in records(_Line, chunk, complain):
            row, data = line.row, line.row.data or _Data()
            if line.table == "session_message":
                # Some versions write both kinds of row for one turn, under different ids.
                created = row.time_created if isinstance(row.time_created, float) else 0
                if 0 < created <= self.state.latest + _BOTH_WRITTEN_MS:
                    continue
            elif line.table != "todo" and isinstance(row.time_updated, float):
                self.state.latest = max(self.state.latest, row.time_updated)
            if line.table == "part":
                if data.type == "text" and data.text and not (data.synthetic or data.ignored):
                    held = self.state.held
                    self.extend(f"\n\n{data.text}" if held and held.content else data.text)
                continue
            self.release()
            time = (data.time and data.time.created) or row.time_created
            if line.table == "session":
                title = row.title or data.title or ""
                self.facts.title = None if title.startswith(_UNTITLED) else title or None
                self.facts.directory = row.directory or data.directory
                self.facts.subagent_of = row.parent_id or data.parent_id
                self.facts.started = stored_time(time)
            else:
                self._start(row, data, time or None)

    def _start(self, row: _Row, data: _Data, time: Time) -> None:
        """A `message` gets its text from the parts that follow; a `session_message` has its own."""
        role, text = data.role or row.type, data.text or "\n\n".join(texts(data.content))
        if role == "user":
            self.hold(row.id, "user", time, text)
        elif role == "assistant" and data.summary is not True:
            self.facts.model = data.model_id or self.facts.model
            self.hold(row.id, "assistant", time, text)


class _Listed(Struct, array_like=True):
    """A session as discovery sees it."""

    id: str
    parent: str | None
    stamp: str
    size: int
    modified: float
    path: str = ""


class OpenCodeReader(Reader):
    agent = "opencode"
    formats = "SQLite, JSON files"

    def stores(self, env: Mapping[str, str]) -> Sequence[Path]:
        root = layout.chosen(env, self.variable) or layout.data_home(env) / "opencode"
        named = root / env.get("OPENCODE_DB", "")
        is_found = named == root or (named.parent == root and named.match("opencode*.db"))
        return [root] if is_found or named.name == ":memory:" else [root, named]

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        is_database = store.is_file() and store.suffix != ".json"
        sessions: dict[str, _Listed] = {}
        for path, _ in (
            scan.walk(store) if is_database else layout.find(scan, store, "opencode*.db")
        ):
            for listed in database.listing(scan, path, list[_Listed], _list_database):
                known = sessions.get(listed.id)
                if not known or known.modified < listed.modified:
                    listed.path = path
                    sessions[listed.id] = listed
        # Migration leaves the older files behind; the database has the later copy.
        for found in layout.find(scan, store, "storage/session/*/ses*.json"):
            if layout.stem(found[0]) not in sessions:
                sessions[layout.stem(found[0])] = _list_files(scan, found)
        oldest = layout.below(scan, str(store), "project", "*", "storage", "session", "info", "*")
        if left := [path for path, _ in oldest if layout.stem(path) not in sessions]:
            scan.needs_export(store / "project", f"OpenCode's first layout holds {len(left)} more")
        return [_source(store, family) for family in _families(sessions)]

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        own = partial(_native, source.session_id, source.path)
        return [SourceFile("rows.jsonl", produce=own, parsed=True)] + [
            SourceFile(f"subagents/{child}.jsonl", produce=partial(_native, child, path))
            for child, path in zip(source.related[::2], source.related[1::2], strict=True)
        ]

    def parser(self, checkpoint: bytes | None) -> Parser:
        return OpenCodeParser(_State, checkpoint)


def _families(sessions: dict[str, _Listed]) -> list[list[_Listed]]:
    parents = {listed.id: listed.parent for listed in sessions.values()}
    return [[sessions[member] for member in family] for family in layout.families(parents)]


def _source(store: Path, family: list[_Listed]) -> Source:
    return Source(
        family[0].id,
        str(store),
        family[0].path,
        " ".join([listed.stamp for listed in family]),
        sum([listed.size for listed in family]),
        max([listed.modified for listed in family]),
        tuple([word for child in family[1:] for word in (child.id, child.path)]),
    )


def _native(session_id: str, path: str) -> Iterator[bytes]:
    read = _file_rows if path.endswith(".json") else _database_rows
    return database.json_lines(read(session_id, path))


def _list_database(connection: "Connection") -> list[_Listed]:
    database.require(connection, "session", "id")
    database.require(connection, "message", "id", "session_id", "data")
    database.require(connection, "part", "id", "message_id", "data")
    sessions = {}
    cursor = connection.execute("SELECT * FROM session")
    names = [column[0] for column in cursor.description]
    for values in cursor:
        row = dict(zip(names, values, strict=True))
        updated, parent = row.get("time_updated"), row.get("parent_id")
        modified = updated / 1000 if isinstance(updated, int) else 0
        version = str(zlib.crc32(repr(values).encode()))
        listed = _Listed(str(row["id"]), str(parent) if parent else None, version, 0, modified)
        sessions[listed.id] = listed
    for table in _CHILD_TABLES:
        for session_id, count, changes, latest in _child_totals(connection, table):
            if listed_session := sessions.get(session_id):
                listed_session.stamp += f",{count}:{changes}"
                listed_session.size += count * _ROW_BYTES
                listed_session.modified = max(listed_session.modified, latest / 1000)
    return list(sessions.values())


def _child_totals(connection: "Connection", table: str) -> Iterable[tuple[str, int, int, int]]:
    """Parts are edited in place and deleted without a mark on their session's row."""
    present = database.columns(connection, table)
    if "session_id" not in present and table != "part":
        return ()
    join = "" if "session_id" in present else "JOIN message ON message.id = t.message_id"
    changed = "t.time_updated" if "time_updated" in present else "length(t.data)"
    if not {"time_updated", "data"} & set(present):
        changed = "0"
    changed = f"ifnull(CAST({changed} AS INTEGER), 0)"
    return connection.execute(
        f"SELECT session_id, count(*), sum({changed} % 1000000007), max({changed})"
        f" FROM {table} t {join} GROUP BY session_id"
    )


def _database_rows(session_id: str, path: str) -> Iterator[Row]:
    with database.snapshot(path) as connection:
        messages = _Table(connection, "message", "session_id", "time_created", "id")
        parts = _Table(connection, "part", "message_id", "id")
        for message in messages.rows(session_id):
            yield message
            yield from parts.rows(message[1]["id"])
        yield from _Table(connection, "session_message", "session_id", "seq").rows(session_id)
        yield from _Table(connection, "todo", "session_id", "position").rows(session_id)
        session = list(_Table(connection, "session", "id").rows(session_id))
    if not session:
        raise ClyError(f"session {session_id} vanished from the database", code="source-unreadable")
    yield from session


class _Table:
    """The rows of a table by one key, with whatever columns this version has."""

    def __init__(self, connection: "Connection", table: str, key: str, *order: str) -> None:
        self._connection, self._table = connection, table
        self._names = names = database.columns(connection, table)
        quoted = ['"' + name.replace('"', '""') + '"' for name in names]
        chosen = ", ".join(["CAST(data AS BLOB)" if name == '"data"' else name for name in quoted])
        sort = ", ".join([name for name in order if name in names] or [key])
        query = f"SELECT {chosen} FROM {table} WHERE {key} = ? ORDER BY {sort}"
        self._query = query if key in names else ""

    def rows(self, key: object) -> Iterator[Row]:
        for values in self._connection.execute(self._query, [key]) if self._query else ():
            row = dict(zip(self._names, values, strict=True))
            if "data" in row:
                row["data"] = database.embedded(row["data"])
            yield self._table, row


def _list_files(scan: Scan, found: Found) -> _Listed:
    path, session_id = found[0], layout.stem(found[0])
    storage = layout.parent(path, 3)
    messages = list(layout.below(scan, os.path.join(storage, "message", session_id), "*.json"))
    # Only the last message still gains parts, and a long history has too many to stat.
    last = [os.path.join(storage, "part", layout.stem(message)) for message, _ in messages[-1:]]
    parts = [part for folder in last for part in layout.below(scan, folder, "*.json")]
    stats = [status for _, status in (found, *messages, *parts)]
    return _Listed(
        session_id,
        layout.header(scan, found, r'"parentID"\s*:\s*"([^"\\]+)"') or None,
        str(zlib.crc32(stamp(*stats).encode())),
        len(stats) * _MESSAGE_BYTES,
        max([status.st_mtime for status in stats]),
        path,
    )


def _file_rows(session_id: str, path: str) -> Iterator[Row]:
    # There are tens of thousands of small files, so this avoids pathlib and buffering.
    storage = layout.parent(path, 3)
    for message_id, data in _json_files(f"{storage}/message/{session_id}"):
        yield "message", {"id": message_id, "session_id": session_id, "data": data}
        keys = {"message_id": message_id, "session_id": session_id}
        for part_id, part in _json_files(f"{storage}/part/{message_id}"):
            yield "part", {"id": part_id, **keys, "data": part}
    yield "session", {"id": session_id, "data": _file_data(path)}


def _json_files(folder: str) -> Iterator[tuple[str, object]]:
    try:
        names = [entry.name for entry in os.scandir(folder) if entry.is_file()]
    except FileNotFoundError:
        return
    for name in sorted(names):
        if name.endswith(".json"):
            yield name.removesuffix(".json"), _file_data(f"{folder}/{name}")


def _file_data(path: str) -> object:
    with open(path, "rb", buffering=0) as file:
        return database.embedded(file.readall())


READER = OpenCodeReader()
