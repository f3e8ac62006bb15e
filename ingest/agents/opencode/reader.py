"""OpenCode: the rows of one session in `opencode.db`, or the JSON files of older versions."""

import base64
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cly.ingest import database, layout, tables
from cly.ingest.agents.opencode.parser import OpenCodeParser, OpenCodeState
from cly.ingest.reader import Parser, Source
from cly.ingest.scan import Found, Scan, stamp
from cly.ingest.tables import Listed, Row, Table

if TYPE_CHECKING:
    from sqlite3 import Connection

# The database also holds credentials and share secrets, so tables are named, never enumerated.
_SESSION_TABLES = ("session", "session_v2")
_CHILD_TABLES = ("message", "part", "session_message", "session_part", "session_inbox", "todo")
_OTHER_TABLES = """account account_state control_account credential permission project
    project_directory workspace worktree migration data_migration __drizzle_migrations kv event
    event_sequence job schedule blob blob_ref instruction_* session_share session_input
    session_context_epoch"""
_SESSION_OF_PART = "(SELECT session_id FROM message WHERE message.id = part.message_id)"
_MESSAGE_BYTES = 8000  # This is for planning only.


class OpenCodeReader(tables.RowReader):
    agent = "opencode"
    version = 2
    formats = "SQLite, JSON files"
    known_files: Sequence[str] = (
        "opencode*.db",
        "storage/",
        "project/",
        "snapshot/",
        "worktree/",
        "log/",
    )
    known_files = (*known_files, "tool-output/", "shell/", "bin/", "repos/")
    known_tables = " ".join([*_SESSION_TABLES, *_CHILD_TABLES, _OTHER_TABLES])

    def stores(self, env: Mapping[str, str]) -> Sequence[Path]:
        root, *others = super().stores(env)
        found = [each for each in others if each.parent == root and each.match(f"{self.agent}*.db")]
        return [root, *(each for each in others if each not in found)]

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        is_database = store.is_file() and store.suffix != ".json"
        names = dict.fromkeys([f"{self.agent}*.db", "opencode*.db"])
        sessions: dict[str, Listed] = {}
        for path, _ in scan.walk(store) if is_database else layout.find(scan, store, *names):
            found = database.listing(scan, path, list[Listed], _list_database, self.known_tables)
            for listed in found:
                known = sessions.get(listed.id)
                if not known or known.modified < listed.modified:
                    listed.path = path
                    sessions[listed.id] = listed
        # Migration leaves the older files behind; the database has the later copy.
        for file in layout.find(scan, store, "storage/session/*/ses*.json"):
            if layout.stem(file[0]) not in sessions:
                sessions[layout.stem(file[0])] = _list_files(scan, file)
        oldest = layout.below(scan, str(store), "project", "*", "storage", "session", "info", "*")
        if left := [path for path, _ in oldest if layout.stem(path) not in sessions]:
            scan.needs_export(store / "project", f"OpenCode's first layout holds {len(left)} more")
        return tables.family_sources(store, sessions.values())

    def rows(self, session_id: str, path: str) -> Iterable[Row]:
        return (_file_rows if path.endswith(".json") else _database_rows)(session_id, path)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return OpenCodeParser(OpenCodeState, checkpoint)


def _list_database(connection: "Connection") -> list[Listed]:
    if database.columns(connection, "session_v2"):
        database.require(connection, "session_v2", "id")
        database.require(connection, "session_message", "id", "session_id", "type", "data")
    else:
        database.require(connection, "session", "id")
        database.require(connection, "message", "id", "session_id", "data")
        database.require(connection, "part", "id", "message_id", "data")
    sessions: dict[str, Listed] = {}
    for table in _SESSION_TABLES:
        for row, version in tables.stamped_rows(connection, table):
            name, updated, parent = str(row["id"]), row.get("time_updated"), row.get("parent_id")
            listed = sessions.setdefault(
                name, Listed(name, str(parent) if parent else None, "", 0, 0)
            )
            listed.stamp += version
            listed.modified = max(
                listed.modified, updated / 1000 if isinstance(updated, int) else 0
            )
    for table in _CHILD_TABLES:
        present = database.columns(connection, table)
        if not present or ("session_id" not in present and table != "part"):
            continue
        key = "session_id" if "session_id" in present else _SESSION_OF_PART
        tables.stamp_content(connection, sessions, table, key)
        for session_id, count, changes, latest in _child_totals(connection, table, key):
            if session := sessions.get(session_id):
                session.count(count, changes)
                if table == "session_message":  # Such a row holds all the parts of its message.
                    session.size += count * _MESSAGE_BYTES
                session.modified = max(session.modified, latest / 1000)
    return list(sessions.values())


def _child_totals(
    connection: "Connection", table: str, key: str
) -> Iterable[tuple[str, int, int, int]]:
    """Sum up each session's rows, since those change without a mark on the session's own."""
    present = database.columns(connection, table)
    changed = "time_updated" if "time_updated" in present else "length(data)"
    if not {"time_updated", "data"} & set(present):
        changed = "0"
    changed = f"ifnull(CAST({changed} AS INTEGER), 0)"
    return connection.execute(
        f"SELECT {key}, count(*), sum({changed} % 1000000007), max({changed})"
        f" FROM {table} GROUP BY 1"
    )


def _database_rows(session_id: str, path: str) -> Iterator[Row]:
    """Yield a session's rows. One that version 2 has migrated has those of both versions."""
    with database.snapshot(path) as connection:
        old, new = (
            list(Table(connection, name, "id").rows(session_id)) for name in _SESSION_TABLES
        )
        tables.still_there([*old, *new], session_id)
        yield from new
        for table, order, part_table, part_order in (
            ("message", ("time_created", "id"), "part", "id"),
            ("session_message", ("seq",), "session_part", "ordinal"),
        ):
            parts = Table(connection, part_table, "message_id", part_order)
            for message in Table(connection, table, "session_id", *order).rows(session_id):
                yield message
                yield from parts.rows(message[1]["id"])
        inbox = Table(connection, "session_inbox", "session_id", "enqueued_seq", json=["payload"])
        yield from inbox.rows(session_id)
        yield from _attachments(connection, session_id)
        yield from Table(connection, "todo", "session_id", "position").rows(session_id)
        yield from old


def _attachments(connection: "Connection", session_id: str) -> Iterator[Row]:
    """Yield the files that messages name by their hash. Text stays text, for redaction to see."""
    blobs = Table(connection, "blob", "hash", json=())
    references = list(Table(connection, "blob_ref", "session_id", "seq").rows(session_id))
    for digest in dict.fromkeys(row.get("hash") for _, row in references):
        for table, row in blobs.rows(digest):
            if isinstance(data := row.pop("data", None), bytes):
                try:
                    row["text"] = data.decode()
                except UnicodeDecodeError:
                    row["base64"] = base64.b64encode(data).decode()
            yield table, row
    yield from references


def _list_files(scan: Scan, found: Found) -> Listed:
    path, session_id = found[0], layout.stem(found[0])
    storage = layout.parent(path, 3)
    messages = list(layout.below(scan, os.path.join(storage, "message", session_id), "*.json"))
    # Only the last message still gains parts, and a long history has too many to stat.
    last = [os.path.join(storage, "part", layout.stem(message)) for message, _ in messages[-1:]]
    parts = [part for folder in last for part in layout.below(scan, folder, "*.json")]
    stats = [status for _, status in (found, *messages, *parts)]
    return Listed(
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
