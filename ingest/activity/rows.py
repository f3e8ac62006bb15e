"""Define the activity cache's tables, and turn one page of one file into their rows."""

import re
import sqlite3
from hashlib import blake2b

from cly.ingest.activity import change_rows, paths, shell
from cly.ingest.activity.changes import change_by_diff, changes_of
from cly.ingest.activity.extractor import Call, Effect, Event, Memory, Result, Usage, UsageSum
from cly.ingest.activity.images import images_in
from cly.ingest.activity.line_keys import bare_lines
from cly.ingest.activity.wording import summary
from cly.store.caches.text_index import TOKENIZER
from cly.store.model import Message, Session

# Its name changes with the schema, and whenever an extractor reads the same records better.
FILE = "activity-7.sqlite"
SCHEMA = f"""
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE sessions (id INTEGER PRIMARY KEY, folder TEXT UNIQUE, tree TEXT, overview BLOB);
CREATE TABLE files (
    id INTEGER PRIMARY KEY, session INTEGER, agent TEXT, name TEXT, part TEXT, tree TEXT,
    title TEXT, started TEXT, UNIQUE (session, name));
CREATE TABLE pages (
    file INTEGER, page INTEGER, oid TEXT, memory BLOB, PRIMARY KEY (file, page)) WITHOUT ROWID;
CREATE INDEX pages_by_oid ON pages (oid);
CREATE TABLE calls (
    file INTEGER, page INTEGER, step INTEGER, id TEXT, time TEXT, key TEXT, name TEXT,
    summary TEXT, committing INTEGER, result_page INTEGER, result_step INTEGER,
    failed INTEGER DEFAULT 0, refused INTEGER DEFAULT 0, subagent TEXT, overflow TEXT,
    commit_command BLOB,
    PRIMARY KEY (file, page, step)) WITHOUT ROWID;
CREATE UNIQUE INDEX calls_by_id ON calls (file, id, time);
CREATE INDEX calls_by_time ON calls (file, time);
CREATE INDEX calls_that_commit ON calls (time) WHERE commit_command IS NOT NULL;
CREATE TABLE edits (
    file INTEGER, page INTEGER, step INTEGER, path TEXT, portable TEXT,
    PRIMARY KEY (file, page, step, path)) WITHOUT ROWID;
CREATE VIEW made_edits AS
    SELECT edits.* FROM edits LEFT JOIN calls USING (file, page, step) WHERE refused IS NOT 1;
CREATE TABLE commits (
    file INTEGER, page INTEGER, sha TEXT, time TEXT, PRIMARY KEY (file, page, sha)) WITHOUT ROWID;
CREATE INDEX commits_by_sha ON commits (sha);
CREATE TABLE usage (
    file INTEGER, page INTEGER, key INTEGER, time TEXT, model TEXT, input INTEGER, output INTEGER,
    cache_read INTEGER, cache_write INTEGER, total INTEGER, cache_write_1h INTEGER, sent INTEGER,
    PRIMARY KEY (file, page, key)) WITHOUT ROWID;
CREATE TABLE images (
    file INTEGER, page INTEGER, number INTEGER, key TEXT, time TEXT,
    PRIMARY KEY (file, page, number)) WITHOUT ROWID;
CREATE TABLE messages (
    file INTEGER, position INTEGER, page INTEGER, key INTEGER, digest INTEGER, time TEXT,
    is_prompt INTEGER, PRIMARY KEY (file, position)) WITHOUT ROWID;
CREATE TABLE worded (id INTEGER PRIMARY KEY, oid TEXT UNIQUE);
CREATE VIRTUAL TABLE words USING fts5 (text, content = '', tokenize = '{TOKENIZER}');
INSERT INTO words (words, rank) VALUES ('hashsize', 16777216);
{change_rows.SCHEMA}"""
PAGED_TABLES = ("pages", "calls", "edits", "commits", "usage", "images", "messages", "changes")
_NO_CALL, _RELAYED = -1, -2
_COMMIT_COMMAND_LETTERS = 2000


class FileRows:
    """This holds the index's rows for one native file.

    Every row names the page that it came from, so a changed page can be taken back.
    """

    def __init__(self, connection: sqlite3.Connection, file: int) -> None:
        self._run, self._file = connection.execute, file
        self._changes = change_rows.ChangeRows(connection, file)

    def drop_from(self, page: int) -> None:
        for table in PAGED_TABLES:
            self._run(f"DELETE FROM {table} WHERE file = ? AND page >= ?", [self._file, page])
        self._run(
            """UPDATE calls SET result_page = NULL, failed = 0, refused = 0
                WHERE file = ? AND result_page >= ?""",
            [self._file, page],
        )

    def add_messages(
        self, session: Session, page: int, messages: list[Message], memory: Memory
    ) -> None:
        first = int(memory.get("messages", 0))
        memory["messages"] = str(first + len(messages))
        for position, message in enumerate(messages, first):
            digest = _key(f"{message.role}/{message.content}")
            when = message.time or session.session_id
            key = _key(f"{session.agent}/{message.id}/{when}/{digest}")
            row = [self._file, position, page, key, digest, message.time or session.started]
            self._run(
                "INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, ?)", [*row, message.role == "user"]
            )

    def add_events(self, session: Session, name: str, page: int, events: list[Event]) -> None:
        step = 0
        for event in events:
            if isinstance(event, Usage):
                self._usage(session, page, event)
            elif isinstance(event, Effect):
                self._edits(session, page, _NO_CALL, event.edits, None)
                self._commits(page, event.commits, event.time)
                diffs = (
                    change_by_diff(path, text.split("\n")) for path, text in event.diffs.items()
                )
                self._changes.add(session, (page, _NO_CALL), event.time, None, diffs)
                for call in event.relayed:
                    self._changes.add(
                        session, (page, _RELAYED), call.time, call.directory, changes_of(call)
                    )
            else:
                if isinstance(event, Call):
                    self._call(session, name, page, step, event)
                else:
                    self._result(page, step, event)
                step += 1

    def add_images(self, page: int, data: bytes) -> None:
        for number, image in enumerate(images_in(data)):
            row = [self._file, page, number, image.key, image.time]
            self._run("INSERT INTO images VALUES (?, ?, ?, ?, ?)", row)

    def _call(self, session: Session, name: str, page: int, step: int, call: Call) -> None:
        identity = call.id or f"{page}.{step}"
        key = blake2b(f"{name}/{identity}/{call.time}".encode(), digest_size=6).hexdigest()
        how = None if call.command is None else shell.committing(call.command)
        command = (call.command or "")[:_COMMIT_COMMAND_LETTERS].replace("\\", "")
        bare = b"".join(bare_lines(command)) if how else None
        how = shell.Committing.YES if call.continues else how
        about = [key, call.name[:100], summary(call, session.directory), how, bare]
        added = self._run(
            """INSERT OR IGNORE INTO calls (file, page, step, id, time, key, name, summary,
                committing, commit_command) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [self._file, page, step, identity, call.time or "", *about],
        )
        if added.rowcount:
            edits = (*call.edits, *shell.written_files(call.command or ""))
            self._edits(session, page, step, edits, call.directory)
            self._changes.add(session, (page, step), call.time, call.directory, changes_of(call))

    def _result(self, page: int, step: int, result: Result) -> None:
        # Some models use an id again in a later turn.
        query = """SELECT page, step, committing, result_page, time FROM calls
            INDEXED BY calls_by_id WHERE file = ? AND id = ? ORDER BY time DESC"""
        call = self._run(query, [self._file, result.id]).fetchone()
        if not call or call[3] is not None:
            return
        # A script that writes a file and then fails has still written it.
        is_refused = result.failed and not (call[2] is not None and shell.has_run(result.text))
        outcome = [result.failed, is_refused, result.subagent, result.overflow]
        self._run(
            """UPDATE calls SET result_page = ?, result_step = ?, failed = ?, refused = ?,
                subagent = ?, overflow = ? WHERE file = ? AND page = ? AND step = ?""",
            [page, step, *outcome, self._file, *call[:2]],
        )
        self._commits(
            page, (*shell.commits_in(result.text, call[2], failed=result.failed),), call[4]
        )
        if result.diff:
            self._changes.refine(call[0], call[1], result.diff)

    def _edits(
        self, session: Session, page: int, step: int, edits: tuple[str, ...], directory: str | None
    ) -> None:
        for edit in edits:
            path = paths.resolved(edit, directory, session)
            portable = paths.below_home(path, session.origin.home if session.origin else None)
            row = [self._file, page, step, path, portable]
            self._run("INSERT OR IGNORE INTO edits VALUES (?, ?, ?, ?, ?)", row)

    def _commits(self, page: int, commits: tuple[str, ...], time: str | None) -> None:
        for sha in commits:
            if re.fullmatch("[0-9a-f]{7,64}", sha):
                self._run(
                    "INSERT OR IGNORE INTO commits VALUES (?, ?, ?, ?)",
                    [self._file, page, sha, time],
                )

    def _usage(self, session: Session, page: int, usage: Usage) -> None:
        counts = [usage.input, usage.output, usage.cache_read, usage.cache_write]
        if not any(counts):
            return
        key = _key(f"{session.agent}/{usage.id or usage}")
        sent = 0 if isinstance(usage, UsageSum) else sum(counts) - usage.output
        counts += [sum(counts), min(usage.cache_write_1h, usage.cache_write), sent]
        self._run(
            """INSERT INTO usage VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
                SET (input, output, cache_read, cache_write, total, cache_write_1h, sent) = (
                    excluded.input, excluded.output, excluded.cache_read, excluded.cache_write,
                    excluded.total, excluded.cache_write_1h, excluded.sent)
                WHERE excluded.total > total""",
            [self._file, page, key, usage.time, usage.model or None, *counts],
        )


def _key(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)
