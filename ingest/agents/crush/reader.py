"""Crush: a database in each project's `.crush` folder, and a list of those projects."""

import base64
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Raw, Struct

from cly.ingest import database, layout, tables
from cly.ingest.activity.values import word
from cly.ingest.parsing import BaseParser, State, Time, records
from cly.ingest.prose import dictionaries, paragraphs, with_images
from cly.ingest.reader import Complain, Parser, Source
from cly.ingest.records import count_unknown, value_of
from cly.ingest.scan import Scan
from cly.ingest.tables import Listed, Row, Table
from cly.store.system.times import stored_time

if TYPE_CHECKING:
    from sqlite3 import Connection

_KNOWN_TABLES = "sessions messages files read_files goose_db_version"
_NOT_PROSE = {"reasoning", "tool_call", "tool_result", "finish", "shell_command"}
_UNTITLED = ("New Session", "Untitled Session")
_REPEATED_PROMPT = "The previous session was interrupted because it got too long, the initial user"


class _Data(Struct, gc=False):
    text: str | None = None
    hidden: bool | None = None
    MIMEType: str | None = None


class _Part(Struct, gc=False):
    type: str = ""
    data: _Data | None = None


class _Row(Struct, gc=False):
    id: str | None = None
    role: str = ""
    parts: list[_Part] | None = None
    model: str | None = None
    created_at: Time = None
    is_summary_message: int | None = None
    title: str | None = None
    parent_session_id: str | None = None


class _Line(Struct, gc=False):
    table: str
    row: _Row


class _Project(Struct):
    path: str = ""
    data_dir: str = ""


class _Projects(Struct):
    projects: list[_Project] | None = None


class CrushParser(BaseParser[State]):
    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        for line in records(_Line, chunk, complain):
            row = line.row
            if line.table == "sessions":
                self.facts.title = None if row.title in _UNTITLED else row.title or None
                self.facts.started = stored_time(row.created_at)
                self.facts.subagent_of = row.parent_session_id or None
            elif row.role == "user":
                if not (text := self._text(row)).startswith(_REPEATED_PROMPT):
                    self.say(row.id, "user", row.created_at, text)
            elif row.role == "assistant":
                self.facts.model = row.model or self.facts.model
                if not row.is_summary_message:
                    self.say(row.id, "assistant", row.created_at, self._text(row))
            elif row.role not in ("tool", "system"):
                count_unknown(self.facts, row.role)

    def _text(self, row: _Row) -> str:
        texts, images = [], 0
        for part in row.parts or ():
            data = part.data or _Data()
            if part.type == "text":
                texts.append(None if data.hidden else data.text)
            elif part.type in ("binary", "image_url"):
                images += part.type == "image_url" or (data.MIMEType or "").startswith("image/")
            elif part.type not in _NOT_PROSE:
                count_unknown(self.facts, part.type)
        return with_images(paragraphs(texts), images)


class CrushReader(tables.RowReader):
    agent = "crush"
    formats = "SQLite, one database in each project"

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        for path, directory in _databases(store, scan).items():
            sessions = database.listing(scan, path, list[Listed], _list_sessions, _KNOWN_TABLES)
            for listed in sessions:
                listed.path = path
            yield from tables.family_sources(store, sessions, directory)

    def rows(self, session_id: str, path: str) -> Iterator[Row]:
        with database.snapshot(path) as connection:
            order = ("created_at", "rowid")
            messages = Table(connection, "messages", "session_id", *order, json=["parts"])
            for table, row in messages.rows(session_id):
                yield table, row | {"parts": _with_plain_attachments(row["parts"])}
            session = Table(connection, "sessions", "id", json=["todos"])
            yield from tables.still_there(session.rows(session_id), session_id)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return CrushParser(State, checkpoint)


def _with_plain_attachments(parts: object) -> object:
    """Write each attached text file as text, because redaction cannot see into base64."""
    if not isinstance(parts, Raw) or b'"binary"' not in bytes(parts):
        return parts
    decoded = value_of(parts)
    for part in dictionaries(decoded):
        if part.get("type") == "binary" and (encoded := word(part, "data", "Data")):
            with suppress(ValueError):
                part["data"]["Data"] = base64.b64decode(encoded).decode()
    return decoded


def _databases(store: Path, scan: Scan) -> dict[str, str]:
    """Return the project's directory for each database in `store` or in the list there."""
    found = {}
    for path, _ in layout.find(scan, store, ".crush/crush.db", "*/.crush/crush.db"):
        is_in_project = os.path.basename(layout.parent(path)) == ".crush"
        found[path] = layout.parent(path, 2) if is_in_project else ""
    index = layout.lookup(scan, os.path.join(store, "projects.json"), _Projects)
    for project in index.projects or ():
        path = os.path.join(project.path, project.data_dir or ".crush", "crush.db")
        if os.path.isabs(path) and scan.regular(path):
            # Crush shares a project's database with the folders below the project.
            found[path] = min(found.get(path) or project.path, project.path, key=len)
    return found


def _list_sessions(connection: "Connection") -> list[Listed]:
    database.require(connection, "sessions", "id", "updated_at")
    database.require(connection, "messages", "session_id", "role", "parts", "updated_at")
    sessions = {}
    for row, stamp in tables.stamped_rows(connection, "sessions"):
        updated, parent = row["updated_at"], row.get("parent_session_id")
        modified = updated if isinstance(updated, int) else 0
        name = str(row["id"])
        sessions[name] = Listed(name, str(parent) if parent else None, stamp, 0, modified)
    # Times are whole seconds, so only its length shows that an answer has grown within one.
    totals = connection.execute(
        "SELECT session_id, count(*), total(updated_at) + total(length(CAST(parts AS BLOB)))"
        " FROM messages GROUP BY session_id"
    )
    for session_id, count, changes in totals:
        if listed := sessions.get(session_id):
            listed.count(count, changes)
    tables.stamp_content(connection, sessions, "messages")
    return [listed for listed in sessions.values() if listed.size]


READER = CrushReader()
