"""The cache of what the newest commit holds, so that listing reads no git object."""

import sqlite3
from collections.abc import Mapping
from itertools import takewhile
from pathlib import Path

import msgspec

from cly.store.caches import cursors, label_index, text_index
from cly.store.caches.connection import open_cache, private_copy, writing
from cly.store.filters import Filter, place_inside, place_of
from cly.store.git.objects import EMPTY_TREE, TREE, Readable, look_up, read_tree
from cly.store.model import OWNER_MARK, Entry, Session
from cly.store.system.text import well_formed
from cly.store.tree.folders import key_of
from cly.store.tree.layout import SESSIONS
from cly.store.tree.sessions import read_session

FILE = "catalog-6.sqlite"
# A turn changes some forty of SQLite's pages, and each is written twice, so they are small.
_SCHEMA = """
PRAGMA page_size = 4096;
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT);
CREATE TABLE months (month TEXT PRIMARY KEY, tree TEXT, derived TEXT);
CREATE TABLE derived_ends (
    month TEXT, name TEXT, end BLOB, PRIMARY KEY (month, name)) WITHOUT ROWID;
CREATE TABLE sessions (
    id INTEGER PRIMARY KEY, folder TEXT UNIQUE, month TEXT, tree TEXT, revision TEXT,
    agent TEXT, session_id TEXT COLLATE NOCASE, place TEXT, branches TEXT, host TEXT,
    root TEXT, origin TEXT, inside TEXT,
    started TEXT, updated TEXT, listed INTEGER, reader_version INTEGER,
    session_key TEXT, derived INTEGER DEFAULT 0, session BLOB);
CREATE INDEX sessions_by_id ON sessions (session_id);
CREATE INDEX sessions_by_key ON sessions (session_key);
CREATE INDEX sessions_by_time ON sessions (updated);
CREATE INDEX sessions_by_month ON sessions (month, folder, tree, listed, derived);
CREATE INDEX sessions_by_reader ON sessions (agent, reader_version);
"""
STORED_COLUMNS = "sessions.session, folder, sessions.tree, revision"
ENTRY_COLUMNS = f"{STORED_COLUMNS}, {label_index.COLUMN}"
EntryRow = tuple[bytes, str, str, str, bytes | None]
_SESSION = msgspec.json.Decoder(Session)


def stored_entry(session: bytes, folder: str, tree: str, revision: str) -> Entry:
    """Return the entry that `STORED_COLUMNS` describe, exactly as its `session.json` has it."""
    return Entry(_SESSION.decode(session), folder, tree, revision)


def entry_from(row: EntryRow) -> Entry:
    """Return the entry that `ENTRY_COLUMNS` describe, with its tags and its chosen title."""
    return label_index.with_column(stored_entry(*row[:4]), row[4])


class Catalog:
    def __init__(self, cache_folder: Path | None, *, as_copy: bool = False) -> None:
        schema = _SCHEMA + text_index.SCHEMA + cursors.SCHEMA + label_index.SCHEMA
        path = cache_folder and cache_folder / FILE
        if path and as_copy:
            self.connection: sqlite3.Connection = private_copy(path, schema, in_memory=True)
        else:
            self.connection = open_cache(path, schema)
        self.text = text_index.TextIndex(self.connection)
        self.cursors = cursors.Cursors(self.connection)
        self.labels = label_index.LabelIndex(self.connection)

    def note(self, key: str) -> str | None:
        row = self.connection.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
        return row[0] if row else None

    def set_note(self, key: str, value: str | None) -> None:
        self.connection.execute("REPLACE INTO meta VALUES (?, ?)", [key, value])

    def select(self, which: Filter, limit: int | None = None, offset: int = 0) -> list[Entry]:
        """Return the matching entries, the most recently active first."""
        condition, values = which.sql()
        order = "ORDER BY updated DESC, folder LIMIT ? OFFSET ?"
        return self._entries(
            f"{condition} {order}", *values, -1 if limit is None else limit, offset
        )

    def select_stored(self, which: Filter) -> list[Entry]:
        """Return the matching entries without labels, for a caller that will write them back."""
        condition, values = which.sql()
        return self._stored(condition, *values)

    def count(self, which: Filter) -> int:
        condition, values = which.sql()
        query = f"SELECT count(*) FROM sessions WHERE {condition}"
        return int(self.connection.execute(query, values).fetchone()[0])

    def trees(self, which: Filter | None = None) -> dict[str, str]:
        """Return the tree of each matching entry, by its folder. Without a filter, of all."""
        condition, values = (which or Filter(unlisted=True)).sql()
        query = f"SELECT folder, tree FROM sessions WHERE {condition}"
        return dict(self.connection.execute(query, values))

    def tally(self) -> list[tuple[Session, int]]:
        """Count the listed sessions that are alike in agent, machine, directory and branches.

        Each count comes with one of its sessions.
        """
        query = """SELECT session, count(*) FROM sessions
            WHERE listed GROUP BY agent, host, place, root, origin, branches"""
        return [(_SESSION.decode(one), count) for one, count in self.connection.execute(query)]

    def owners(self) -> list[str]:
        """Return the teammates whose sessions are here."""
        name = (
            f"substr(folder, length(month) + 2, instr(folder, '{OWNER_MARK}') - length(month) - 2)"
        )
        query = (
            f"SELECT DISTINCT {name} FROM sessions WHERE instr(folder, '{OWNER_MARK}') ORDER BY 1"
        )
        return [owner for (owner,) in self.connection.execute(query)]

    def starting_with(self, prefix: str) -> list[Entry]:
        prefix = well_formed(prefix)
        return self._entries("session_id BETWEEN ? AND ?", prefix, prefix + "\U0010ffff")

    def longest_shared_prefix(self, session: Session) -> int:
        """Return how many letters at the start of the session's id another session has too."""
        others = "SELECT session_id FROM sessions WHERE session_id"
        query = f"""
            SELECT * FROM ({others} < :id ORDER BY 1 DESC LIMIT 1) UNION
            SELECT * FROM ({others} > :id ORDER BY 1 LIMIT 1) UNION
            {others} = :id AND +agent != :agent"""
        rows = self.connection.execute(query, {"id": session.session_id, "agent": session.agent})
        own = session.session_id.lower()
        pairs = (zip(own, other.lower(), strict=False) for (other,) in rows)
        return max((len([*takewhile(lambda two: two[0] == two[1], p)]) for p in pairs), default=0)

    def copies(self, agent: str, session_id: str) -> list[Entry]:
        """Return every side of one session as it is stored, the main one first."""
        found = self._stored("session_id = ? AND +agent = ?", well_formed(session_id), agent)
        exact = (entry for entry in found if entry.session.session_id == session_id)
        return sorted(exact, key=lambda entry: entry.variant)

    def has_read(self, agent: str) -> bool:
        """Return whether any session came from this agent's reader."""
        query = "SELECT 1 FROM sessions WHERE agent = ? AND reader_version > 0 LIMIT 1"
        return bool(self.connection.execute(query, [agent]).fetchone())

    def read_by_older(self, agent: str, reader_version: int) -> list[Entry]:
        return self._stored(
            "agent = ? AND reader_version BETWEEN 1 AND ?", agent, reader_version - 1
        )

    def entry_at(self, folder: str) -> Entry:
        return self._entries("folder = ?", folder)[0]

    def follow(self, objects: Readable, head: str | None, root: str) -> None:
        """Bring the catalog to a commit, reading only the months that differ."""
        months = _months(objects, root)
        with writing(self.connection):
            self._follow_reprieves(objects, root)
            relabelled = self.labels.follow(objects, root)
            known = dict(self.connection.execute("SELECT month, tree FROM months"))
            for month in sorted(known.keys() | months.keys()):
                tree = months.get(month, EMPTY_TREE)
                if known.get(month) != tree:
                    self._follow_month(objects, month, tree)
            for key in relabelled:
                self._index_again(objects, key)
            self.text.drop_unused_pages()
            self.set_note("head", head)

    def is_new(self) -> bool:
        """Tell whether the derived files were never compared with this catalog."""
        return not self.note("derived")

    def derived_months(self) -> dict[str, str | None]:
        return dict(self.connection.execute("SELECT month, derived FROM months"))

    def derived_sessions(self, month: str) -> dict[str, bool]:
        """Return whether each listed session's files are current, by its folder's last name."""
        query = "SELECT substr(folder, ?), derived FROM sessions WHERE month = ? AND listed"
        return dict(self.connection.execute(query, [len(month) + 2, month]))

    def derived_ends(self, month: str) -> dict[str, bytes]:
        """Return, by the name of each long derived file, where it can be continued."""
        query = "SELECT name, end FROM derived_ends WHERE month = ?"
        return dict(self.connection.execute(query, [month]))

    def mark_derived(
        self, stamps: Mapping[str, str], ends: Mapping[tuple[str, str], bytes]
    ) -> None:
        if not stamps:
            return
        with writing(self.connection):
            for month, stamp in stamps.items():
                run = self.connection.execute
                run("UPDATE months SET derived = ? WHERE month = ?", [stamp, month])
                run("UPDATE sessions SET derived = 1 WHERE month = ? AND NOT derived", [month])
            rows = [(*file, end) for file, end in ends.items()]
            self.connection.executemany("REPLACE INTO derived_ends VALUES (?, ?, ?)", rows)
            self.set_note("derived", "yes")

    def _entries(self, condition: str, *values: object) -> list[Entry]:
        query = f"SELECT {ENTRY_COLUMNS} FROM sessions WHERE {condition}"
        return [entry_from(row) for row in self.connection.execute(query, values)]

    def _stored(self, condition: str, *values: object) -> list[Entry]:
        query = f"SELECT {STORED_COLUMNS} FROM sessions WHERE {condition}"
        return [stored_entry(*row) for row in self.connection.execute(query, values)]

    def _index_again(self, objects: Readable, key: str) -> None:
        """Put a session's new title into the search index, and have its files derived again."""
        run = self.connection.execute
        query = f"SELECT id, month, {STORED_COLUMNS} FROM sessions WHERE session_key = ?"
        for number, month, *columns in run(query, [key]).fetchall():
            run("DELETE FROM sessions WHERE id = ?", [number])
            self.text.remove_session(number)
            self._insert(objects, month, stored_entry(*columns))
            run("UPDATE months SET derived = NULL WHERE month = ?", [month])

    def _follow_reprieves(self, objects: Readable, root: str) -> None:
        """Have the sources that a capture skipped read again after an erasure was undone."""
        folder = look_up(objects, root, "reprieves")
        if folder and folder.oid != self.note("reprieves"):
            self.connection.execute("""UPDATE cursors SET stamp = '' WHERE (agent, session_id)
                NOT IN (SELECT agent, session_id FROM sessions)""")
            self.set_note("reprieves", folder.oid)

    def _follow_month(self, objects: Readable, month: str, tree: str) -> None:
        run = self.connection.execute
        wanted = {(f"{month}/{name}", oid) for name, oid in _folders(objects, tree).items()}
        known = set(run("SELECT folder, tree FROM sessions WHERE month = ?", [month]))
        for folder, _ in known - wanted:
            query = "SELECT id, agent, session_id FROM sessions WHERE folder = ?"
            number, agent, session_id = run(query, [folder]).fetchone()
            run("DELETE FROM sessions WHERE id = ?", [number])
            self.text.remove_session(number)
            self.cursors.expire(agent, session_id)
        for folder, oid in sorted(wanted - known):
            self._insert(objects, month, read_session(objects, oid, folder))
        run("REPLACE INTO months VALUES (?, ?, NULL)", [month, tree])

    def _insert(self, objects: Readable, month: str, entry: Entry) -> None:
        session = entry.session
        row = {
            "folder": entry.folder,
            "session_key": key_of(entry.folder),
            "month": month,
            "tree": entry.tree,
            "revision": entry.revision,
            "agent": session.agent,
            "session_id": session.session_id,
            "place": session.directory and place_of(session.directory),
            "branches": "\n".join(["", *session.all_branches, ""]),
            "root": session.project and session.project.root,
            "origin": session.project and session.project.origin,
            "inside": session.project and place_inside(session.project.place),
            "host": session.origin and session.origin.host,
            "started": session.started,
            "updated": session.updated,
            "listed": session.is_listed,
            "reader_version": session.reader_version if session.native else 0,
            "session": msgspec.json.encode(session),
        }
        query = f"INSERT INTO sessions ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})"
        number = self.connection.execute(query, list(row.values())).lastrowid
        assert number is not None
        self.text.add_session(objects, number, self.labels.apply(entry))


def _months(objects: Readable, root: str) -> dict[str, str]:
    sessions = look_up(objects, root, SESSIONS)
    return {
        f"{SESSIONS}/{agent}/{month}": oid
        for agent, months in _folders(objects, sessions.oid if sessions else EMPTY_TREE).items()
        for month, oid in _folders(objects, months).items()
    }


def _folders(objects: Readable, tree: str) -> dict[str, str]:
    return {name: node.oid for name, node in read_tree(objects, tree).items() if node.kind == TREE}
