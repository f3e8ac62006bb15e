"""Check the caches and the derived files against the commit that they claim to describe."""

import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import starmap
from pathlib import Path
from typing import NamedTuple

from cly.store.caches.catalog import ENTRY_COLUMNS, FILE, STORED_COLUMNS, entry_from, stored_entry
from cly.store.caches.derived import derived_path
from cly.store.caches.documents import Document
from cly.store.caches.label_index import labelled
from cly.store.errors import LibraryDamaged
from cly.store.git.commits import read_commit
from cly.store.git.deflate import InflateError, inflate
from cly.store.git.objects import BLOB, EMPTY_TREE, Readable, object_id
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.tree.folders import key_of, session_folders
from cly.store.tree.labels import labels_tree, read_labels
from cly.store.tree.pages import list_pages
from cly.store.tree.sessions import read_session
from cly.store.upkeep.findings import Finding


class Remembered(NamedTuple):
    """This is what a repair needs to know of a session. All of its entry would take 3 KB."""

    name: str
    folder: str
    tree: str
    message_count: int


def check_caches(library: Library, objects: Readable) -> Iterator[Finding]:
    """Yield what is wrong with the caches.

    One that is absent or behind is no fault: it is brought up to date at its next use.
    """
    for path in sorted(library.cache_folder.glob("[a-z]*-[0-9]*.sqlite")):
        if not _is_writable(path) and os.path.lexists(f"{path}-wal"):
            continue  # It may be half-way through a change, and no command will read it.
        try:
            with closing(_connect(path)) as cache:
                cache.execute("BEGIN")
                if cache.execute("PRAGMA quick_check").fetchone() != ("ok",):
                    raise ValueError("it fails SQLite's own check")
                if path.name == FILE:  # Any other is that of another version.
                    with suppress(LibraryDamaged):  # That is reported by itself.
                        yield from _check_catalog(library, objects, cache)
        except (sqlite3.DatabaseError, ValueError, TypeError, InflateError, zlib.error) as error:
            if path.exists():
                yield Finding("cache", f"{path.name} is damaged: {error}.")


def remembered(library: Library) -> tuple[str | None, list[Remembered]]:
    """Return the commit and the sessions that the catalog last saw.

    They may outlive their objects.
    """
    for path in sorted(library.cache_folder.glob("catalog-*.sqlite"), reverse=True):
        with (
            suppress(sqlite3.DatabaseError, ValueError, TypeError),
            closing(_connect(path)) as cache,
        ):
            entries = starmap(stored_entry, cache.execute(f"SELECT {STORED_COLUMNS} FROM sessions"))
            sessions = [
                Remembered(e.name, e.folder, e.tree, e.session.message_count) for e in entries
            ]
            return _head(cache), sessions
    return None, []


def _is_writable(path: Path) -> bool:
    return os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)


def _connect(path: Path) -> sqlite3.Connection:
    mode = "rw" if _is_writable(path) else "ro&immutable=1"
    return sqlite3.connect(
        f"{path.as_uri()}?mode={mode}", uri=True, timeout=120, isolation_level=None
    )


def _head(cache: sqlite3.Connection) -> str | None:
    row = cache.execute("SELECT value FROM meta WHERE key = 'head'").fetchone()
    return row[0] if row else None


def _check_catalog(
    library: Library, objects: Readable, cache: sqlite3.Connection
) -> Iterator[Finding]:
    head = _head(cache)
    root = read_commit(objects, head).tree if head else EMPTY_TREE
    folders = session_folders(objects, root)
    if dict(cache.execute("SELECT folder, tree FROM sessions")) != folders:
        raise ValueError("it lists other sessions than its commit has")
    rows = cache.execute(f"SELECT id, derived AND listed, {ENTRY_COLUMNS} FROM sessions")
    pages = "SELECT oid FROM session_pages JOIN pages ON id = page WHERE session = ?"
    for number, is_derived, *columns in rows:
        labels = read_labels(objects, labels_tree(objects, root, key_of(columns[1])))
        entry = labelled(read_session(objects, columns[2], columns[1]), labels)
        indexed = [oid for (oid,) in cache.execute(f"{pages} ORDER BY first_message", [number])]
        is_indexed = indexed == list_pages(objects, entry.revision, ".jsonl")
        if entry_from(tuple(columns)) != entry or not is_indexed:
            raise ValueError(f"it misdescribes {entry.name}")
        if is_derived and not _is_derived_right(library, objects, entry) and library.head() == head:
            yield Finding("cache", f"A derived file of {entry.folder} was changed.", (entry.name,))
    for oid, deflated in cache.execute("SELECT oid, deflated FROM pages"):
        if object_id(BLOB, inflate(deflated)) != oid:
            raise ValueError("a page of its search index is corrupt")


def _is_derived_right(library: Library, objects: Readable, entry: Entry) -> bool:
    for suffix in (".md", ".json"):
        with (
            suppress(FileNotFoundError),
            derived_path(library.root, entry, suffix).open("rb") as file,
        ):
            pieces = Document.of(objects, entry, suffix).pieces()
            if any(file.read(len(piece)) != piece for piece in pieces) or file.read(1):
                return False
    return True
