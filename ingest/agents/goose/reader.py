"""Goose: the rows of one session in `sessions.db`, or the JSONL file of older versions."""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from cly.ingest import database, layout, tables
from cly.ingest.parsing import BaseParser, State, Time, digest, records
from cly.ingest.prose import paragraphs, with_images
from cly.ingest.reader import Archive, Complain, Parser, Source, SourceFile
from cly.ingest.records import count_unknown
from cly.ingest.scan import Scan
from cly.ingest.tables import Listed, Row, Table
from cly.store.model import Role
from cly.store.system.times import epoch_seconds, stored_time

if TYPE_CHECKING:
    from sqlite3 import Connection

_KNOWN_TABLES = """sessions messages usage_ledger schema_version threads thread_messages
    provider_inventory_*"""
# A session's other columns hold the settings of its extensions, and with them their keys.
_SESSION_COLUMNS = """id name description session_type working_dir created_at updated_at
    parent_session_id provider_name accumulated_input_tokens accumulated_output_tokens
    accumulated_cache_read_tokens accumulated_cache_write_tokens"""
_NOT_PROSE = frozenset(
    {
        "thinking", "redactedThinking", "reasoning", "toolRequest", "toolResponse", "error",
        "frontendToolRequest", "toolConfirmationRequest", "actionRequired", "systemNotification",
        "contextLengthExceeded", "summarizationRequested", "conversationCompacted", "document",
    }
)  # fmt: skip
_UNTITLED = ("CLI Session", "New Chat", "New session")
_ROLES: dict[str | None, Role] = {"user": "user", "assistant": "assistant"}
# Goose numbers each day's sessions from 1, so another machine has the same ids.
_COUNTED_ID = r"\d{8}_\d{1,5}"


class _Annotations(Struct, gc=False):
    audience: list[str] | None = None


class _Block(Struct, gc=False):
    type: str = ""
    text: str | None = None
    annotations: _Annotations | None = None


class _Visibility(Struct, rename="camel", gc=False):
    user_visible: bool | None = None


class _Record(Struct, gc=False):
    """A message or a session, as a row or as a line of an older file."""

    id: str | int | None = None
    message_id: str | None = None
    role: str | None = None
    content: list[_Block] | None = None
    content_json: list[_Block] | None = None
    metadata: _Visibility | None = None
    metadata_json: _Visibility | None = None
    created: Time = None
    created_timestamp: Time = None
    name: str | None = None
    description: str | None = None
    working_dir: str | None = None
    created_at: Time = None
    session_type: str | None = None
    parent_session_id: str | None = None
    model: str | None = None


class _Line(_Record, gc=False):
    table: str = ""
    row: _Record | None = None


class _State(State):
    streaming: str | None = None  # the id of the held answer
    last_prompt: int = 0
    is_after_summary: bool = False


class GooseParser(BaseParser[_State]):
    """The parser of Goose's sessions.

    It gives no ids, because Goose makes new ones when it writes a conversation again.
    """

    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        for line in records(_Line, chunk, complain):
            record = line.row or line
            if role := _ROLES.get(record.role):
                self._message_of(record, role)
            elif line.table == "usage_ledger":
                self.facts.model = record.model or self.facts.model
            elif line.table == "sessions" or record.working_dir or record.description is not None:
                self._describe(record)
            else:
                count_unknown(self.facts, record.role or "")

    def _describe(self, session: _Record) -> None:
        title = session.name or session.description
        self.facts.title = None if title in _UNTITLED else title or None
        self.facts.directory = session.working_dir
        self.facts.started = stored_time(session.created_at)
        if session.session_type == "sub_agent":
            self.facts.subagent_of = session.parent_session_id or "unknown"

    def _message_of(self, record: _Record, role: Role) -> None:
        state, visibility = self.state, record.metadata or record.metadata_json
        was_after_summary = state.is_after_summary
        is_hidden = bool(visibility and visibility.user_visible is False)
        state.is_after_summary = is_hidden and role == "assistant"
        time, pieces = record.created or record.created_timestamp, self._pieces(record)
        if is_hidden:
            return
        if role == "assistant":
            # Some versions store each streamed piece of an answer as a message with its id.
            identity = record.message_id or (record.id if isinstance(record.id, str) else None)
            if not (identity and identity == state.streaming and state.held):
                self.hold(None, role, time, "")
            state.streaming = identity
            self.extend("".join(pieces))
        elif text := with_images(paragraphs(pieces), _images(record)):
            # After a compaction, the last prompt is given to the model again.
            if not (was_after_summary and digest(role, text) == state.last_prompt):
                self.say(None, role, time, text)
            state.last_prompt = digest(role, text)

    def _pieces(self, record: _Record) -> list[str]:
        pieces = []
        for block in record.content or record.content_json or ():
            audience = block.annotations and block.annotations.audience
            if block.type == "text":
                pieces += [block.text or ""] if not audience or "user" in audience else []
            elif block.type != "image" and block.type not in _NOT_PROSE:
                count_unknown(self.facts, block.type)
        return pieces


def _images(record: _Record) -> int:
    return sum(block.type == "image" for block in record.content or record.content_json or ())


class GooseReader(tables.RowReader):
    agent = "goose"
    formats = "SQLite, JSONL sessions"
    known_files = ("sessions/sessions.db", "sessions/*.jsonl", "projects.json", "logs/", "models/")

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        sessions: list[Listed] = []
        for path, _ in layout.find(scan, store, "sessions/sessions.db"):
            found = database.listing(scan, path, list[Listed], _list_sessions, _KNOWN_TABLES)
            sessions += [msgspec.structs.replace(listed, path=path) for listed in found]
        yield from tables.family_sources(store, sessions)
        # Goose copies the older files into its database, and leaves them behind.
        migrated = {listed.id for listed in sessions}
        for file in layout.find(scan, store, "sessions/*.jsonl"):
            if (session_id := layout.stem(file[0])) not in migrated:
                yield layout.Files().add("session.jsonl", file).source(session_id, store, file[0])

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        is_file = source.path.endswith(".jsonl")
        return layout.files_of(source) if is_file else super().files(source, archive)

    def rows(self, session_id: str, path: str) -> Iterator[Row]:
        counted = re.fullmatch(f"({_COUNTED_ID})-[0-9a-f]{{8}}", session_id)
        key, json = counted[1] if counted else session_id, ("content_json", "metadata_json")
        with database.snapshot(path) as connection:
            yield from Table(connection, "messages", "session_id", "id", json=json).rows(key)
            yield from Table(connection, "usage_ledger", "session_id", "id").rows(key)
            session = Table(connection, "sessions", "id", only=_SESSION_COLUMNS.split())
            yield from tables.still_there(session.rows(key), session_id)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return GooseParser(_State, checkpoint)


def _list_sessions(connection: "Connection") -> list[Listed]:
    database.require(connection, "sessions", "id", "created_at", "updated_at")
    database.require(connection, "messages", "id", "session_id", "role", "content_json")
    sessions = {}
    for row, stamp in tables.stamped_rows(connection, "sessions"):
        name = key = str(row["id"])
        if re.fullmatch(_COUNTED_ID, key):
            name += f"-{zlib.crc32(str(row['created_at']).encode()):08x}"
        parent = row.get("parent_session_id") if row.get("session_type") == "sub_agent" else None
        updated = stored_time(row["updated_at"])
        modified = epoch_seconds(updated) if updated else 0
        sessions[key] = Listed(name, str(parent) if parent else None, stamp, 0, modified)
    for listed in sessions.values():
        listed.parent = sessions[listed.parent].id if listed.parent in sessions else None
    for table in ("messages", "usage_ledger"):
        query = f"SELECT session_id, count(*), total(id) FROM {table} GROUP BY session_id"
        is_there = database.columns(connection, table)
        for key, count, changes in connection.execute(query) if is_there else ():
            if key in sessions:
                sessions[key].count(count, changes)
        tables.stamp_content(connection, sessions, table)
    return [listed for listed in sessions.values() if listed.size]


READER = GooseReader()
