"""Change the library of teammates' sessions. It has no history, and a sync can build it anew."""

import shutil
import time
from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import msgspec

from cly.store.caches import catalog
from cly.store.caches.connection import writing
from cly.store.erasure.purge import drop_objects
from cly.store.git.commits import new_commit, write_commit
from cly.store.git.objects import TREE, Node, Readable
from cly.store.git.reach import reachable
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.shares.libraries import teammates_library
from cly.store.system.files import remove_file, write_atomic
from cly.store.system.held_files import FileHeld
from cly.store.transaction import Transaction
from cly.store.tree.layout import MANIFEST
from cly.store.tree.manifest import ROOT_FILES
from cly.store.tree.pages import list_pages
from cly.store.tree.redaction_match import MARKER_START
from cly.store.tree.sessions import native_trees, read_session

_HOLDINGS, _TIDIED = "holdings", "tidied"
_TIDY_SECONDS = 7 * 86400
_SESSIONS_IN_A_COMMIT = 2000
_BYTES_IN_A_COMMIT = 256 << 20


class Held(msgspec.Struct, frozen=True, array_like=True):
    digest: str
    folder: str  # empty for one of the user's own, which another of their machines shares


class Holding(msgspec.Struct):
    """This says what the library has of one member's part.

    It changes in one commit with the sessions.
    """

    stamp: str = ""  # of the part's files, once nothing of them remains to be fetched
    sessions: dict[str, Held] = {}  # by their folders in the member's library


class TeamLibrary:
    """This writer gathers changes to the teammates' library into commits of bounded size.

    `changing_team_library` makes the last one.
    """

    def __init__(self, library: Library) -> None:
        self.library = library
        self._stack = ExitStack()
        self._open: Transaction | None = None
        self._changed: dict[str, Holding] = {}
        self._sessions = self._bytes = 0

    @property
    def transaction(self) -> Transaction:
        self._open = self._open or self._stack.enter_context(self.library.transaction())
        return self._open

    def holding(self, share: str, member: str) -> Holding:
        path = f"{_HOLDINGS}/{share}/{member}"
        if path in self._changed:
            return self._changed[path]
        data = self.library.read(path)
        return msgspec.json.decode(data, type=Holding) if data else Holding()

    def keep(self, share: str, member: str, holding: Holding) -> None:
        """Note a changed holding, and commit if enough has gathered."""
        self._changed[f"{_HOLDINGS}/{share}/{member}"] = holding
        if self._sessions >= _SESSIONS_IN_A_COMMIT or self._bytes >= _BYTES_IN_A_COMMIT:
            self.commit()

    def has(self, folder: str) -> bool:
        return self.transaction.tree.get(folder) is not None

    def put(self, entry: Entry) -> None:
        objects, tree = self.transaction.objects, self.transaction.tree
        old = tree.get(entry.folder)
        if old and _takes_back(objects, read_session(objects, old.oid), entry):
            self._owe_purge()
        tree.set(entry.folder, Node(TREE, entry.tree))
        self._sessions += 1
        self._bytes += sum(file.size for file in entry.session.native)

    def remove(self, held: Held) -> None:
        if held.folder:
            self.transaction.remove(held.folder)
            self._owe_purge()

    def keep_only(self, shares: Container[str]) -> None:
        """Drop the sessions that came from any other share."""
        for path, blob in list(self.library.walk(_HOLDINGS)):
            if path.split("/")[1] not in shares:
                holding = msgspec.json.decode(self.library.objects.read(blob), type=Holding)
                for held in holding.sessions.values():
                    self.remove(held)
                self.transaction.remove(path)

    def commit(self) -> None:
        if self._open or self._changed:
            transaction = self.transaction
            for path, holding in self._changed.items():
                transaction.write(path, msgspec.json.encode(holding, order="deterministic"))
            transaction.write(MANIFEST, ROOT_FILES[MANIFEST])
            if (tree := transaction.tree.write()) != self.library.tree():
                commit = new_commit(tree, None, "Fetch\n")
                transaction.advance(write_commit(transaction.objects, commit))
        self.close()

    def close(self) -> None:
        self._stack.close()
        self._open, self._changed, self._sessions, self._bytes = None, {}, 0, 0

    def _owe_purge(self) -> None:
        if not _debt(self.library).exists():
            write_atomic(_debt(self.library), b"")


@contextmanager
def changing_team_library() -> Iterator[TeamLibrary]:
    """Commit the block's changes, and then remove every trace of what was withdrawn."""
    with teammates_library() as library:
        team = TeamLibrary(library)
        try:
            yield team
            team.commit()
        finally:
            team.close()
        with suppress(FileHeld):  # Windows keeps a file that is being read, until the next sync.
            if _debt(library).exists():
                _purge(library)
            elif _is_untidy(library):
                _drop_earlier_states(library)


def discard_team_library() -> None:
    if (root := teammates_library().root).exists():
        shutil.rmtree(root)


def _debt(library: Library) -> Path:
    """Return the file that is written before text is removed, so that a crash cannot keep it."""
    return library.root / "purge-owed"


def _purge(library: Library) -> None:
    """Remove withdrawn text from the packs and the caches.

    The catalog is written anew from its own rows, which is many times quicker than a rebuild.
    """
    with library.lock():
        live = reachable(library.objects, library.head())
        library.mend_derived()
        connection, text = library.catalog.connection, library.catalog.text
        run = connection.execute
        with writing(connection):
            for folder, name, tree in run("SELECT folder, name, tree FROM subagents").fetchall():
                if tree not in live:
                    text.remove_subagent(folder, name)
            text.drop_unused_pages()
        for table in ("words", "titles"):
            run(f"INSERT INTO {table} ({table}) VALUES ('optimize')")
        run("VACUUM")
        is_busy, *_ = run("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        for file in library.cache_folder.iterdir():
            if file.is_file() and not file.name.startswith(catalog.FILE):
                remove_file(file)
        _drop_earlier_states(library, live)
        if not is_busy:
            _debt(library).unlink()


def _drop_earlier_states(library: Library, live: Container[str] | None = None) -> None:
    with library.lock():
        drop_objects(library, live or reachable(library.objects, library.head()))
        write_atomic(library.root / _TIDIED, b"", durable=False)


def _is_untidy(library: Library) -> bool:
    """Tell whether the states that fetches have replaced may have piled up."""
    if not library.head():
        return False
    if not (stamp := library.root / _TIDIED).exists():
        write_atomic(stamp, b"", durable=False)
    return abs(time.time() - stamp.stat().st_mtime) > _TIDY_SECONDS


def _takes_back(objects: Readable, old: Entry, new: Entry) -> bool:
    """Tell whether a new state may lack text on purpose. A purge is too slow for every change."""
    before, after = native_trees(objects, old), native_trees(objects, new)
    if before.keys() - after.keys() or new.session.message_count < old.session.message_count:
        return True
    pairs = [(old.revision, new.revision, ".jsonl"), *((before[n], after[n], "") for n in before)]
    was, now = (msgspec.json.encode(each.session) for each in (old, new))
    return _adds_markers([was], [now]) or any(_redacts(objects, *pair) for pair in pairs)


def _redacts(objects: Readable, before: str, after: str, suffix: str) -> bool:
    """Tell whether a file has gained redaction markers in any other way than by growing."""
    old, new = (list_pages(objects, tree, suffix) for tree in (before, after))
    kept = set(old) & set(new)
    gone, added = ([page for page in pages if page not in kept] for pages in (old, new))
    if not gone or not added:
        return bool(gone)
    if gone == old[-1:] and objects.read(added[0]).startswith(objects.read(gone[0])):
        return False
    return _adds_markers(map(objects.read, gone), map(objects.read, added))


def _adds_markers(before: Iterable[bytes], after: Iterable[bytes]) -> bool:
    old, new = (
        sum(text.count(MARKER_START.encode()) for text in texts) for texts in (before, after)
    )
    return new > old
