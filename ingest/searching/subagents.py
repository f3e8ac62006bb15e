"""Put subagents' messages into the word index, at a search, so that no capture pays for it."""

import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import suppress

import msgspec

from cly.store.caches.catalog import STORED_COLUMNS, Catalog, stored_entry
from cly.store.caches.connection import writing_if_free
from cly.store.errors import LibraryDamaged
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.tree.pages import PROSE_PAGE_BYTES
from cly.store.tree.sessions import native_trees

_STEP_SECONDS = 0.5  # Work is committed this often, so that a capture gets its turn.


def index_subagents(library: Library, seconds: float = math.inf) -> bool:
    """Index the subagents that are new or have grown, and tell whether that is complete."""
    catalog, deadline = library.catalog, time.monotonic() + seconds
    run = catalog.connection.execute
    query = f"""SELECT id, {STORED_COLUMNS} FROM subagents_due
        CROSS JOIN sessions ON id = subagents_due.session ORDER BY 1 DESC LIMIT 1"""
    # Where a capture is writing, or the disk cannot be written, a later search goes on.
    with suppress(sqlite3.OperationalError):
        while run("SELECT 1 FROM subagents_due").fetchone():
            if time.monotonic() >= deadline:
                return False
            with writing_if_free(catalog.connection):
                pause = min(deadline, time.monotonic() + _STEP_SECONDS)
                for number, *columns in iter(lambda: run(query).fetchone(), None):
                    with suppress(LibraryDamaged):  # `cly verify` reports that.
                        _index_session(library, catalog, stored_entry(*columns))
                    run("DELETE FROM subagents_due WHERE session = ?", [number])
                    if time.monotonic() >= pause:
                        break
                catalog.text.drop_unused_pages()
        return True
    return False


def _index_session(library: Library, catalog: Catalog, entry: Entry) -> None:
    from cly.ingest.activity import native

    names = [name for name, part in native.parts(entry.session).items() if part == "subagent"]
    trees = native_trees(library.objects, entry) if names else {}
    query = "SELECT name, tree FROM subagents WHERE folder = ?"
    known = dict(catalog.connection.execute(query, [entry.folder]))
    for name in known.keys() - names:
        catalog.text.remove_subagent(entry.folder, name)
    for name in names:
        if known.get(name) != trees[name]:
            catalog.text.set_subagent(entry.folder, name, trees[name], _pages(library, entry, name))


def _pages(library: Library, entry: Entry, name: str) -> Iterator[bytes]:
    from cly.ingest.activity.subagents import subagent_messages

    page = bytearray()
    for message in subagent_messages(library, entry, name):
        page += msgspec.json.encode(message) + b"\n"
        if len(page) >= PROSE_PAGE_BYTES:
            yield bytes(page)
            page.clear()
    if page:
        yield bytes(page)
