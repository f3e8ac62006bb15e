"""Read the library's newest commit, and start the transactions that change it."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cly.store.caches.catalog import Catalog
from cly.store.caches.connection import writing
from cly.store.caches.lookup import find_session
from cly.store.config.locations import library_home, teammates_home
from cly.store.errors import LibraryBusy
from cly.store.filters import Filter
from cly.store.git import repository
from cly.store.git.commits import read_commit
from cly.store.git.database import Database
from cly.store.git.objects import BLOB, EMPTY_TREE, look_up, tree_at, walk_blobs
from cly.store.model import Entry, Message
from cly.store.system.files import remove_drafts
from cly.store.system.locks import locked
from cly.store.tree.manifest import NotALibrary, check_format
from cly.store.tree.sessions import read_messages, read_native

if TYPE_CHECKING:
    from cly.store.transaction import Transaction

_CACHE = ".cache"
_LOCK = ".cly.lock"
_WAIT_SECONDS = 600.0
_EVERYTHING = Filter()


class Library:
    """This is an archive of sessions in a git repository.

    Use it as a context manager, from one thread at a time. Reading creates no library.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.git_folder = root / ".git"
        self.cache_folder = root / _CACHE
        self.held_folder = self.git_folder / "cly-held"  # what other devices erased
        # It is there while the history has text that a later capture has redacted.
        self.secret_mark = self.git_folder / "cly-secret-in-history"
        self.objects = Database(self.git_folder)
        self._catalog: Catalog | None = None
        self._catalog_is_final = False  # or stands in until there is a library
        self._is_locked = False
        self.on_wait: Callable[[], None] | None = None  # told when another writer holds us up

    @classmethod
    def open(cls) -> Self:
        """Open the user's library."""
        return cls(Path(library_home()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()

    def close(self) -> None:
        """Let go of files. The library opens them again when it is next used."""
        self.objects.close()
        if self._catalog:
            self._catalog.connection.close()
            self._catalog = None

    def head(self) -> str | None:
        return repository.read_head(self.git_folder)

    def tree(self, commit: str | None = None) -> str:
        """Return the root tree of `commit`, by default the newest."""
        commit = commit or self.head()
        return read_commit(self.objects, commit).tree if commit else EMPTY_TREE

    @property
    def catalog(self) -> Catalog:
        """Return the catalog, rebuilt or brought up to the newest commit if need be."""
        try:
            return self._current_catalog()
        except (OSError, sqlite3.OperationalError):
            if self._is_locked:
                raise
        # A read-only or full disk can still be read. A writer tries the disk again.
        self.close()
        self._catalog, self._catalog_is_final = Catalog(self.cache_folder, as_copy=True), True
        return self._current_catalog()

    def _current_catalog(self) -> Catalog:
        if self._catalog is None or not self._catalog_is_final:
            self._open_catalog()
        assert self._catalog
        if self._catalog.note("head") != self.head():
            with writing(self._catalog.connection):
                head = self.head()
                if head:
                    check_format(self.objects, self.tree(head), str(self.root))
                self._catalog.follow(self.objects, head, self.tree(head))
        return self._catalog

    def sessions(
        self, which: Filter = _EVERYTHING, limit: int | None = None, offset: int = 0
    ) -> list[Entry]:
        return self.catalog.select(which, limit, offset)

    def find(self, name: str) -> Entry:
        return find_session(self.catalog, name)

    def messages(self, entry: Entry) -> Iterator[Message]:
        return read_messages(self.objects, entry)

    def native(self, entry: Entry, name: str) -> Iterator[bytes]:
        return read_native(self.objects, entry, name)

    def read(self, path: str) -> bytes | None:
        """Return a file of the newest commit, or None if there is no such file."""
        node = look_up(self.objects, self._checked_tree(), path)
        return self.objects.read(node.oid) if node and node.kind == BLOB else None

    def walk(self, folder: str) -> Iterator[tuple[str, str]]:
        """Yield the whole path and the blob id of each file below `folder` in the newest commit."""
        tree = tree_at(self.objects, self._checked_tree(), folder)
        yield from walk_blobs(self.objects, tree, f"{folder}/")

    @contextmanager
    def lock(self, wait: float = _WAIT_SECONDS) -> Iterator[None]:
        """Be the only writer, creating the library if there is none. May be nested."""
        if self._is_locked:
            yield
            return
        busy = LibraryBusy(
            "Another cly command is writing to the library.", hint="Try again when it has ended."
        )
        self._refuse_foreign_repository()
        with ExitStack() as stack:
            stack.enter_context(
                locked(self.root / _LOCK, wait=wait, busy=busy, on_wait=self.on_wait)
            )
            self._is_locked = True
            stack.callback(setattr, self, "_is_locked", False)
            if not self.git_folder.exists():
                repository.create(self.git_folder)
            self.close()  # While we waited, the caches may have been replaced.
            self._clear_leftovers()
            stack.callback(shutil.rmtree, self.objects.scratch(), ignore_errors=True)
            yield

    @contextmanager
    def transaction(self, wait: float = _WAIT_SECONDS) -> Iterator["Transaction"]:
        """Begin changes that become visible together at `commit`, and otherwise not at all."""
        from cly.store.transaction import Transaction

        with self.lock(wait):
            if not self.head():
                repository.mark_unborn(self.git_folder)
            transaction = Transaction(self.root, self.objects, self.catalog)
            try:
                yield transaction
            finally:
                transaction.close()

    def mend_derived(self) -> None:
        """Bring stale derived files up to date.

        This is for a writer with nothing to commit: an earlier one may have died after its commit.
        """
        from cly.store.caches.derived import refresh_derived, stale_months

        if self.head() and stale_months(self.root, self.catalog):
            with self.lock():
                refresh_derived(self.root, self.catalog, self.objects)

    def discard_caches(self) -> None:
        """Delete cly's own files in `.cache`; each is rebuilt when it is next needed."""
        self.close()
        for file in self.cache_folder.glob("*-[0-9]*.sqlite*"):
            file.unlink(missing_ok=True)

    def _open_catalog(self) -> None:
        exists = self.git_folder.exists()
        if exists:
            self._refuse_foreign_repository()
        if exists or self._catalog is None:
            self.close()
            self._catalog = Catalog(self.cache_folder if exists else None)
            self._catalog_is_final = exists

    def _checked_tree(self) -> str:
        tree = self.tree()
        if tree != EMPTY_TREE:
            check_format(self.objects, tree, str(self.root))
        return tree

    def _refuse_foreign_repository(self) -> None:
        """Raise NotALibrary for another program's repository.

        A clone of a library is a library too, although git made its `.git`.
        """
        is_doubtful = self.git_folder.exists() and not repository.made_by_cly(self.git_folder)
        if is_doubtful and self._checked_tree() == EMPTY_TREE:
            raise NotALibrary(str(self.root))

    def _clear_leftovers(self) -> None:
        """Remove the temporary files of a writer that was killed."""
        shutil.rmtree(self.objects.scratch(), ignore_errors=True)
        remove_drafts(self.objects.pack_folder)


def discard_caches_after(error: sqlite3.DatabaseError) -> bool:
    """Discard the caches if `error` says that one is corrupt; tell whether it did."""
    name = getattr(error, "sqlite_errorname", "")
    if not name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return False
    for root in (library_home(), teammates_home()):
        Library(Path(root)).discard_caches()
    return True
