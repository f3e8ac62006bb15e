"""Record in the paths of empty files which work was done on which revision of a session.

A receipt is `receipts/KIND/AGENT/ID/REVISION[.DETAIL]`. All that it says is in its path, so
two devices cannot disagree about its content, and sync unites receipts by path.
"""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cly.store.caches.connection import open_cache, writing
from cly.store.git.objects import Readable, read_tree, tree_at
from cly.store.model import Entry, Session
from cly.store.tree.folders import subfolders
from cly.store.tree.layout import session_key

if TYPE_CHECKING:
    from cly.store.library import Library
    from cly.store.transaction import Transaction

RECEIPTS = "receipts"

# The first three end a revision's wait. The others record steps on the way, and have a detail.
Kind = Literal["review", "filing", "publication", "batch", "upload", "note"]

_FILE = "receipts-1.sqlite"
_SCHEMA = """
CREATE TABLE kinds (kind TEXT PRIMARY KEY, head TEXT, tree TEXT);
CREATE TABLE folders (
    kind TEXT, folder TEXT, tree TEXT, names TEXT, PRIMARY KEY (kind, folder)) WITHOUT ROWID;
"""


def write_receipt(transaction: "Transaction", kind: Kind, entry: Entry, detail: str = "") -> None:
    """Record work on `entry.revision`. `detail` must be a safe name of at most 59 characters."""
    session = entry.session
    if not transaction.is_erased(session.agent, session.session_id):
        name = f"{entry.revision}.{detail}" if detail else entry.revision
        transaction.write(f"{RECEIPTS}/{kind}/{_folder(session)}/{name}", b"")


class Receipts:
    """This holds the receipts of one kind, as the newest commit had them when this was made."""

    def __init__(self, library: "Library", kind: Kind) -> None:
        self._names = _load(library, kind)

    def covers(self, entry: Entry) -> bool:
        return bool(self._names) and entry.revision in self._names.get(_folder(entry.session), "")

    def pending(self, entries: Sequence[Entry]) -> list[Entry]:
        return [entry for entry in entries if not self.covers(entry)]

    def of(self, session: Session) -> list[tuple[str, str]]:
        """Return the revision and the detail of each receipt, for every revision of the session."""
        names = self._names.get(_folder(session), "")
        return [name.partition(".")[::2] for name in names.split("/") if name]


def _folder(session: Session) -> str:
    return session_key(session.agent, session.session_id)


def _load(library: "Library", kind: Kind) -> Mapping[str, str]:
    """Return the names in each session's folder of receipts, joined by slashes.

    They are cached, because there are thousands.
    """
    head = library.head()
    if not head:
        return {}
    try:
        return _load_through(library.cache_folder / _FILE, library, kind, head)
    except (OSError, sqlite3.OperationalError):  # A read-only or full disk can still be read.
        return _load_through(None, library, kind, head)


def _load_through(
    path: Path | None, library: "Library", kind: Kind, head: str
) -> Mapping[str, str]:
    with closing(open_cache(path, _SCHEMA)) as cache:
        query = "SELECT folder, names FROM folders WHERE kind = ?"
        cache.execute("BEGIN")
        if cache.execute(
            "SELECT 1 FROM kinds WHERE kind = ? AND head = ?", [kind, head]
        ).fetchone():
            return dict(cache.execute(query, [kind]))
        cache.rollback()
        tree = tree_at(library.objects, library.tree(head), f"{RECEIPTS}/{kind}")
        with writing(cache):
            known = cache.execute("SELECT tree FROM kinds WHERE kind = ?", [kind]).fetchone()
            if known != (tree,):
                _follow(cache, library.objects, kind, tree)
            cache.execute("REPLACE INTO kinds VALUES (?, ?, ?)", [kind, head, tree])
            return dict(cache.execute(query, [kind]))


def _follow(cache: sqlite3.Connection, objects: Readable, kind: Kind, tree: str) -> None:
    wanted = {
        (f"{agent}/{name}", oid)
        for agent, sessions in subfolders(objects, tree).items()
        for name, oid in subfolders(objects, sessions).items()
    }
    known = set(cache.execute("SELECT folder, tree FROM folders WHERE kind = ?", [kind]))
    cache.executemany(
        "DELETE FROM folders WHERE kind = ? AND folder = ?",
        ((kind, folder) for folder, _ in known - wanted),
    )
    cache.executemany(
        "INSERT INTO folders VALUES (?, ?, ?, ?)",
        ((kind, folder, oid, "/".join(read_tree(objects, oid))) for folder, oid in wanted - known),
    )
