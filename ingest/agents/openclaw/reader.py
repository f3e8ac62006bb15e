"""OpenClaw: transcripts in each agent's database, and as files in older versions and archives."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from cly.ingest import database, layout, tables
from cly.ingest.agents.openclaw.parser import OpenClawParser, OpenClawState
from cly.ingest.agents.pi.reader import HEADER_ID
from cly.ingest.compressed import blocks, unpacked
from cly.ingest.reader import Archive, Parser, Reader, Source, SourceFile, ignore_damage
from cly.ingest.records import Records, batched, lines_of
from cly.ingest.scan import Scan
from cly.ingest.tables import Listed, Table

if TYPE_CHECKING:
    from sqlite3 import Connection

_LOG = "session.jsonl"
_DATABASE = "openclaw-agent.sqlite"
_COLD = "session_transcript_cold_archives"
# The database also holds logins, so tables are named, never enumerated.
_KNOWN_TABLES = """transcript_events transcript_event_identities transcript_rewrite_watermarks
    session_transcript_* session_nodes session_windows session_participants session_key_contract
    session_conversations session_members session_suggestions session_progress_cards
    session_goal_operations session_pending_inputs session_input_completions session_canonical_*
    conversations conversation_deliveries trajectory_* acp_* context_engine_* heartbeat_outcomes
    message_tool_run_outcomes board_* cache_entries auth_profile_* memory_* standing_intents*
    schema_meta"""
# A session that was reset or deleted is renamed. Trajectories and checkpoints repeat a session.
_TRANSCRIPT = re.compile(r"([^.]+)\.jsonl(\.(?:reset|deleted)\..+)?")


class _ColdRow(Struct):
    event_json: str = ""


class _ColdLine(Struct):
    kind: str = ""
    row: _ColdRow | None = None


class OpenClawReader(Reader):
    agent = "openclaw"
    formats = "SQLite, JSONL sessions"
    known_files: tuple[str, ...] = (
        "agents/*/sessions/*.jsonl*",
        "sessions/sessions.json*",
        "sessions/cold/",
        _DATABASE,
    )
    known_files += (
        "workspace*/",
        "state/",
        "tmp/",
        "logs/",
        "media/",
        "browser/",
        "cron/",
        "memory/",
    )
    known_files += (
        "extensions/",
        "skills/",
        "sandboxes/",
        "credentials/",
        "agent/*/",
        "delivery-queue/",
    )
    known_files += ("session-sqlite-import-archive/", "subagents/")

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        sessions: list[Listed] = []
        for path, _ in layout.find(scan, store, f"agents/*/agent/{_DATABASE}"):
            found = database.listing(scan, path, list[Listed], _list_sessions, _KNOWN_TABLES)
            sessions += [msgspec.structs.replace(listed, path=path) for listed in found]
        yield from tables.family_sources(store, sessions)
        for file in layout.find(scan, store, "agents/*/sessions/*.jsonl*"):
            if name := _TRANSCRIPT.fullmatch(os.path.basename(file[0])):
                session_id = layout.header(scan, file, HEADER_ID) or name[1]
                yield layout.Files().add(_LOG, file).source(session_id, store, file[0])

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        path = source.path
        if path.endswith(".zst"):
            return [SourceFile(_LOG, produce=partial(blocks, path), parsed=True)]
        if not path.endswith(_DATABASE):
            return layout.files_of(source)
        label = partial(_label, source.session_id, path)
        return [
            SourceFile(_LOG, produce=partial(_events, source.session_id, path), parsed=True),
            SourceFile("label.json", produce=label, format="json", parsed=True),
            *[
                SourceFile(f"subagents/{child}.jsonl", produce=partial(_events, child, path))
                for child in source.related[1::2]
            ],
        ]

    def parser(self, checkpoint: bytes | None) -> Parser:
        return OpenClawParser(OpenClawState, checkpoint)


def _list_sessions(connection: "Connection") -> list[Listed]:
    if not database.columns(connection, "transcript_events"):
        return []  # Before it took the transcripts, the database held only logins and memories.
    database.require(connection, "transcript_events", "session_id", "seq", "event_json")
    sessions = {}
    query = "SELECT session_id, count(*), max(seq) FROM transcript_events GROUP BY session_id"
    if database.columns(connection, _COLD):
        query += f" UNION ALL SELECT session_id, event_count, last_seq FROM {_COLD}"
    for name, count, last in connection.execute(query):
        sessions[name] = Listed(name, None, "", 0, 0)
        sessions[name].count(count, last)
    tables.stamp_content(connection, sessions, "transcript_events")
    labels = _labels(connection)
    for row, stamp in tables.stamped_rows(connection, "session_windows"):
        if listed := sessions.get(row.get("session_id")):
            title, listed.parent = labels.get(listed.id, (None, None))
            updated = row.get("transcript_updated_at") or row.get("updated_at")
            listed.modified = updated / 1000 if isinstance(updated, int) else 0
            listed.stamp += f"{stamp} {title}"
    return list(sessions.values())


def _labels(connection: "Connection", only: str = "") -> dict[str, tuple[str | None, str | None]]:
    """Return each session's title, and for a subagent the session that was its parent's then."""
    if "spawned_by" not in database.columns(connection, "session_windows"):
        return {}
    if "label" not in database.columns(connection, "session_nodes"):
        return {}
    rows = connection.execute(
        f"""SELECT session_id, ifnull(label, own.display_name), (
            SELECT session_id FROM session_windows parent
            WHERE parent.session_key = own.spawned_by AND parent.created_at <= own.created_at
            ORDER BY parent.created_at DESC LIMIT 1)
        FROM session_windows own LEFT JOIN session_nodes USING (session_key)
        {"WHERE session_id = :only" if only else ""}""",
        {"only": only},
    )
    return {name: (title, parent) for name, title, parent in rows}


def _label(session_id: str, path: str) -> Iterator[bytes]:
    with database.snapshot(path) as connection:
        title, parent = _labels(connection, session_id).get(session_id, (None, None))
    yield msgspec.json.encode({"title": title, "parent": parent}) + b"\n"


def _events(session_id: str, path: str) -> Iterator[bytes]:
    """Return a session as the file that older versions wrote, so that the two are one history."""
    return batched(_event_lines(session_id, path))


def _event_lines(session_id: str, path: str) -> Iterator[bytes]:
    with database.snapshot(path) as connection:
        for _, archived in Table(connection, _COLD, "session_id").rows(session_id):
            yield from _cold_events(archived, path)
        events = Table(connection, "transcript_events", "session_id", "seq", json=["event_json"])
        for _, row in events.rows(session_id):
            event = row["event_json"]
            if isinstance(packed := row.get("event_zstd"), bytes):
                event = database.embedded(b"".join(unpacked(io.BytesIO(packed), path)))
            yield msgspec.json.encode(event) + b"\n"


def _cold_events(archived: dict[str, object], path: str) -> Iterator[bytes]:
    """Yield the events that OpenClaw has moved to a compressed file, or to a blob in its place."""
    name, blob = os.path.basename(str(archived.get("archive_name"))), archived.get("archive_blob")
    file = os.path.join(layout.parent(path, 2), "sessions", "cold", name)
    content = unpacked(io.BytesIO(blob), path) if isinstance(blob, bytes) else blocks(file)
    decoder = Records(_ColdLine)
    for text in lines_of(content):
        for line in decoder.decode(text, ignore_damage):
            if line.kind == "event" and line.row:
                yield line.row.event_json.encode() + b"\n"


READER = OpenClawReader()
