"""The full-text index. It goes by prose page, so growth indexes one page and a fork none."""

import sqlite3
from collections.abc import Sequence

from cly.store.caches.query import index_form
from cly.store.git.batch import Batch
from cly.store.git.deflate import deflate, inflate
from cly.store.git.objects import Readable
from cly.store.model import Entry, Message
from cly.store.tree.pages import list_pages
from cly.store.tree.sessions import decode_page

# A message's row number is its page's number, shifted by this, plus its position on the page.
PAGE_BITS = 16
TOKENIZER = "unicode61 remove_diacritics 2"

SCHEMA = f"""
CREATE TABLE pages (id INTEGER PRIMARY KEY, oid TEXT UNIQUE, length INTEGER, deflated BLOB);
CREATE TABLE session_pages (
    session INTEGER, first_message INTEGER, page INTEGER, PRIMARY KEY (session, first_message)
) WITHOUT ROWID;
CREATE INDEX session_pages_by_page ON session_pages (page);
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

    def remove_session(self, session: int) -> None:
        run = self._connection.execute
        pages = run("SELECT page FROM session_pages WHERE session = ?", [session])
        self._maybe_unused.update(page for (page,) in pages)
        run("DELETE FROM session_pages WHERE session = ?", [session])
        run("DELETE FROM titles WHERE rowid = ?", [session])

    def drop_unused_pages(self) -> None:
        run = self._connection.execute
        for page in sorted(self._maybe_unused):
            if not run("SELECT 1 FROM session_pages WHERE page = ?", [page]).fetchone():
                forget = "INSERT INTO words (words, rowid, text) VALUES ('delete', ?, ?)"
                self._connection.executemany(forget, _rows(page, self.page(page)))
                run("DELETE FROM pages WHERE id = ?", [page])
        self._maybe_unused.clear()

    def page(self, page: int) -> list[Message]:
        row = self._connection.execute("SELECT deflated FROM pages WHERE id = ?", [page]).fetchone()
        return decode_page(inflate(row[0])) if row else []

    def messages(self, folder: str, start: int, count: int) -> list[Message]:
        """A slice of a conversation, at a cost that does not grow with its length."""
        query = """
            SELECT first_message, page FROM sessions
            JOIN session_pages ON session_pages.session = sessions.id JOIN pages ON pages.id = page
            WHERE folder = ? AND first_message < ? AND first_message + length > ? ORDER BY 1"""
        pages = self._connection.execute(query, [folder, start + count, start]).fetchall()
        found = [message for _, page in pages for message in self.page(page)]
        return found[start - pages[0][0] :][:count] if pages else []

    def _add_page(self, objects: Readable, oid: str) -> tuple[int, int]:
        run = self._connection.execute
        if known := run("SELECT id, length FROM pages WHERE oid = ?", [oid]).fetchone():
            return known[0], known[1]
        text = objects.read(oid)
        messages = decode_page(text)
        at_hand = objects.deflated(oid) if isinstance(objects, Batch) else None
        values = [oid, len(messages), at_hand or deflate(text)]
        page = run("INSERT INTO pages VALUES (NULL, ?, ?, ?)", values).lastrowid
        assert page is not None
        insert = "INSERT INTO words (rowid, text) VALUES (?, ?)"
        self._connection.executemany(insert, _rows(page, messages))
        self._maybe_unused.add(page)
        return page, len(messages)


def _rows(page: int, messages: Sequence[Message]) -> list[tuple[int, str]]:
    numbered = enumerate(messages[: 1 << PAGE_BITS], page << PAGE_BITS)
    return [(row, index_form(message.content)) for row, message in numbered]
