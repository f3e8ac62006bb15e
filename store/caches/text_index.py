"""Index the prose by page, so that growth indexes one page and a fork none."""

import sqlite3
from array import array
from collections.abc import Iterable, Sequence

from cly.store.caches.query import index_form
from cly.store.git.batch import Batch
from cly.store.git.deflate import deflate, inflate
from cly.store.git.objects import BLOB, Readable, object_id
from cly.store.model import Entry, Message
from cly.store.tree.pages import list_pages
from cly.store.tree.sessions import decode_page

# A message's row number is its page's number, shifted by this, plus its position on the page.
PAGE_BITS = 16
TOKENIZER = "unicode61 remove_diacritics 2"
SIZE_TYPE = "I"  # `page_sizes.sizes` is an array of each message's number of letters.

SCHEMA = f"""
CREATE TABLE pages (id INTEGER PRIMARY KEY, oid TEXT UNIQUE, length INTEGER, deflated BLOB);
CREATE TABLE session_pages (
    session INTEGER, first_message INTEGER, page INTEGER, PRIMARY KEY (session, first_message)
) WITHOUT ROWID;
CREATE INDEX session_pages_by_page ON session_pages (page);
CREATE TABLE page_sizes (page INTEGER PRIMARY KEY, letters INTEGER, sizes BLOB);
CREATE TABLE session_sizes (session INTEGER PRIMARY KEY, messages INTEGER, letters INTEGER);
CREATE TABLE subagents (
    id INTEGER PRIMARY KEY, folder TEXT, name TEXT, tree TEXT, UNIQUE (folder, name));
CREATE TABLE subagent_pages (
    subagent INTEGER, first_message INTEGER, page INTEGER, PRIMARY KEY (subagent, first_message)
) WITHOUT ROWID;
CREATE INDEX subagent_pages_by_page ON subagent_pages (page);
CREATE TABLE subagents_due (session INTEGER PRIMARY KEY);
CREATE VIRTUAL TABLE words USING fts5 (text, content = '', tokenize = '{TOKENIZER}');
CREATE VIRTUAL TABLE titles USING fts5 (text, tokenize = '{TOKENIZER}');
INSERT INTO words (words, rank) VALUES ('hashsize', 16777216);
"""


class TextIndex:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._maybe_unused: set[int] = set()

    def add_pages(self, objects: Readable, entry: Entry) -> list[tuple[int, int]]:
        """Index the pages that are new; return each page's number and message count."""
        pages = list_pages(objects, entry.revision, ".jsonl")
        return [self._add_page(objects, oid) for oid in pages]

    def add_session(self, objects: Readable, session: int, entry: Entry) -> None:
        run, first_message = self._connection.execute, 0
        for page, length in self.add_pages(objects, entry):
            run("INSERT INTO session_pages VALUES (?, ?, ?)", [session, first_message, page])
            first_message += length
        title = index_form(entry.session.title)
        run("INSERT INTO titles (rowid, text) VALUES (?, ?)", [session, title])
        # Two statements, because one that both reads and writes makes FTS5 flush its buffer.
        query = """SELECT total(letters) FROM session_pages JOIN page_sizes USING (page)
            WHERE session = ?"""
        (letters,) = run(query, [session]).fetchone()
        run("INSERT INTO session_sizes VALUES (?, ?, ?)", [session, first_message, letters])
        if any(not file.parsed for file in entry.session.native):
            run("INSERT INTO subagents_due VALUES (?)", [session])

    def set_subagent(self, folder: str, name: str, tree: str, pages: Iterable[bytes]) -> None:
        """Index the prose of a session's subagent, which was derived from the native `tree`."""
        run, first_message = self._connection.execute, 0
        self.remove_subagent(folder, name)
        number = run("INSERT INTO subagents VALUES (NULL, ?, ?, ?)", [folder, name, tree]).lastrowid
        for text in pages:
            oid = object_id(BLOB, text)
            page, length = self._known_page(oid) or self._new_page(oid, text, deflate(text))
            run("INSERT INTO subagent_pages VALUES (?, ?, ?)", [number, first_message, page])
            first_message += length

    def remove_subagent(self, folder: str, name: str) -> None:
        run = self._connection.execute
        query = "SELECT id FROM subagents WHERE folder = ? AND name = ?"
        for (number,) in run(query, [folder, name]).fetchall():
            pages = run("SELECT page FROM subagent_pages WHERE subagent = ?", [number])
            self._maybe_unused.update(page for (page,) in pages)
            run("DELETE FROM subagent_pages WHERE subagent = ?", [number])
            run("DELETE FROM subagents WHERE id = ?", [number])

    def remove_session(self, session: int) -> None:
        run = self._connection.execute
        pages = run("SELECT page FROM session_pages WHERE session = ?", [session])
        self._maybe_unused.update(page for (page,) in pages)
        run("DELETE FROM session_pages WHERE session = ?", [session])
        run("DELETE FROM titles WHERE rowid = ?", [session])
        run("DELETE FROM session_sizes WHERE session = ?", [session])
        run("DELETE FROM subagents_due WHERE session = ?", [session])

    def drop_unused_pages(self) -> None:
        run = self._connection.execute
        # A subagent outlives its session's row, which is replaced whenever the session grows.
        if self._maybe_unused:
            orphans = """SELECT folder, name FROM subagents
                WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE folder = subagents.folder)"""
            for folder, name in run(orphans).fetchall():
                self.remove_subagent(folder, name)
        users = """SELECT 1 FROM session_pages WHERE page = ?1
            UNION ALL SELECT 1 FROM subagent_pages WHERE page = ?1"""
        for page in sorted(self._maybe_unused):
            if not run(users, [page]).fetchone():
                forget = "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)"
                self._connection.executemany(forget, _rows(page, self.page(page)))
                run("DELETE FROM pages WHERE id = ?", [page])
                run("DELETE FROM page_sizes WHERE page = ?", [page])
        self._maybe_unused.clear()

    def page(self, page: int) -> list[Message]:
        row = self._connection.execute("SELECT deflated FROM pages WHERE id = ?", [page]).fetchone()
        return decode_page(inflate(row[0])) if row else []

    def messages(self, folder: str, start: int, count: int) -> list[Message]:
        """Return a slice of a conversation, at a cost that does not grow with its length."""
        query = """
            SELECT first_message, page FROM sessions
            JOIN session_pages ON session_pages.session = sessions.id JOIN pages ON pages.id = page
            WHERE folder = ? AND first_message < ? AND first_message + length > ? ORDER BY 1"""
        pages = self._connection.execute(query, [folder, start + count, start]).fetchall()
        found = [message for _, page in pages for message in self.page(page)]
        return found[start - pages[0][0] :][:count] if pages else []

    def _add_page(self, objects: Readable, oid: str) -> tuple[int, int]:
        if known := self._known_page(oid):
            return known
        text = objects.read(oid)
        at_hand = objects.deflated(oid) if isinstance(objects, Batch) else None
        return self._new_page(oid, text, at_hand or deflate(text))

    def _known_page(self, oid: str) -> tuple[int, int] | None:
        query = "SELECT id, length FROM pages WHERE oid = ?"
        known: tuple[int, int] | None = self._connection.execute(query, [oid]).fetchone()
        return known

    def _new_page(self, oid: str, text: bytes, deflated: bytes) -> tuple[int, int]:
        run, messages = self._connection.execute, decode_page(text)
        page = run(
            "INSERT INTO pages VALUES (NULL, ?, ?, ?)", [oid, len(messages), deflated]
        ).lastrowid
        assert page is not None
        sizes = array(SIZE_TYPE, [len(message.content) for message in messages])
        run("INSERT INTO page_sizes VALUES (?, ?, ?)", [page, sum(sizes), sizes.tobytes()])
        insert = "INSERT INTO words (rowid, text) VALUES (?, ?)"
        self._connection.executemany(insert, _rows(page, messages))
        self._maybe_unused.add(page)
        return page, len(messages)


def _rows(page: int, messages: Sequence[Message]) -> list[tuple[int, str]]:
    numbered = enumerate(messages[: 1 << PAGE_BITS], page << PAGE_BITS)
    return [(row, index_form(message.content)) for row, message in numbered]
