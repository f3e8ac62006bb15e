"""Bring one session's rows up to date, reading only the pages that have changed."""

import sqlite3
import time
from itertools import islice

import msgspec

from cly.ingest.activity import native, rows
from cly.ingest.activity.extractor import Memory
from cly.ingest.activity.overview import compute_overview
from cly.store.git.objects import Readable
from cly.store.model import Entry
from cly.store.tree.pages import list_pages
from cly.store.tree.sessions import decode_page, native_trees

PROSE = "prose"

_TITLE_PAGES = 8
_TITLE_LETTERS = 120
_OVERHEAD_BYTES = 50_000  # A session costs about as much as this many bytes, whatever its size.


def weight(entry: Entry) -> int:
    """Return how much work a session is, in bytes."""
    return _OVERHEAD_BYTES + sum(file.size for file in entry.session.native)


class Indexer:
    """This is a writer of sessions into the activity index. Use it inside a transaction."""

    def __init__(self, connection: sqlite3.Connection, objects: Readable) -> None:
        self._connection, self._run, self._objects = connection, connection.execute, objects
        self.pages_read = 0

    def advance(self, entry: Entry, pause: float) -> bool:
        """Work on one session until the clock reads `pause`; tell whether it is finished."""
        self._run("INSERT OR IGNORE INTO sessions (folder) VALUES (?)", [entry.folder])
        query = "SELECT id, tree FROM sessions WHERE folder = ?"
        session, tree = self._run(query, [entry.folder]).fetchone()
        if tree == entry.tree:
            return True
        self._run("UPDATE sessions SET tree = NULL WHERE id = ?", [session])
        parts: dict[str, str] = {"": PROSE, **native.parts(entry.session)}
        trees = native_trees(self._objects, entry) | {"": entry.revision}
        self._drop_files(session, keep=list(parts))
        for name, part in parts.items():
            self._run(
                "INSERT OR IGNORE INTO files (session, agent, name, part) VALUES (?, ?, ?, ?)",
                [session, entry.session.agent, name, part],
            )
            query = "SELECT id, tree FROM files WHERE session = ? AND name = ?"
            file, tree = self._run(query, [session, name]).fetchone()
            if tree != trees[name] and not self._read(entry, file, name, part, trees[name], pause):
                return False
        overview = msgspec.json.encode(compute_overview(self._connection, session))
        values = [entry.tree, overview, session]
        self._run("UPDATE sessions SET tree = ?, overview = ? WHERE id = ?", values)
        return True

    def _read(self, entry: Entry, file: int, name: str, part: str, tree: str, pause: float) -> bool:
        objects, session = self._objects, entry.session
        is_prose = part == PROSE
        oids = (
            list_pages(objects, tree, ".jsonl")
            if is_prose
            else native.page_ids(objects, name, tree)
        )
        self._run("UPDATE files SET tree = NULL WHERE id = ?", [file])
        target = rows.FileRows(self._connection, file)
        first, memory = self._resume(file, oids, target)
        for page, oid in enumerate(oids[first:], first):
            if page > first and time.monotonic() >= pause:
                return False
            if is_prose:
                target.add_messages(session, page, decode_page(objects.read(oid)), memory)
            elif part != "output":
                data = native.read_page(objects, name, oid)
                events = native.events_of(session.agent, name, part, data, memory)
                target.add_events(session, name, page, list(events))
                target.add_images(page, data)
            row = [file, page, oid, msgspec.json.encode(memory)]
            self._run("INSERT INTO pages VALUES (?, ?, ?, ?)", row)
            self.pages_read += 1
        if part == "subagent":
            self._name_subagent(session.agent, file, oids)
        self._run("UPDATE files SET tree = ? WHERE id = ?", [tree, file])
        return True

    def _resume(self, file: int, oids: list[str], target: rows.FileRows) -> tuple[int, Memory]:
        """Keep the pages that have not changed; return their number and the memory after them."""
        query = "SELECT oid, memory FROM pages WHERE file = ? ORDER BY page"
        kept, memory = 0, b"{}"
        for oid, after in self._run(query, [file]).fetchall():
            if kept == len(oids) or oids[kept] != oid:
                target.drop_from(kept)
                break
            kept, memory = kept + 1, after
        return kept, msgspec.json.decode(memory, type=Memory)

    def _name_subagent(self, agent: str, file: int, oids: list[str]) -> None:
        pages = map(self._objects.read, oids[:_TITLE_PAGES])
        for first in islice(native.subagent_messages(agent, pages), 1):
            values = [" ".join(first.content[:_TITLE_LETTERS].split()), first.time, file]
            self._run("UPDATE files SET title = ?, started = ? WHERE id = ?", values)

    def _drop_files(self, session: int, keep: list[str]) -> None:
        query = "SELECT id, name FROM files WHERE session = ?"
        for file, name in self._run(query, [session]).fetchall():
            if name not in keep:
                rows.FileRows(self._connection, file).drop_from(0)
                self._run("DELETE FROM files WHERE id = ?", [file])

    def remove(self, folder: str) -> None:
        for (session,) in self._run(
            "SELECT id FROM sessions WHERE folder = ?", [folder]
        ).fetchall():
            self._drop_files(session, keep=[])
            self._run("DELETE FROM sessions WHERE id = ?", [session])
