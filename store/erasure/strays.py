"""Find the commits that have fallen off the branch, and merge them as a sync would.

That happens when a program copies the library between machines, or after a `git reset`.
"""

from collections.abc import Collection, Iterable
from contextlib import suppress

from cly.store.erasure.arrivals import redact_arrivals
from cly.store.erasure.held import hold_what_goes
from cly.store.erasure.merge import Joined, join
from cly.store.erasure.partial_copies import whole_part
from cly.store.erasure.purge import owe_purge
from cly.store.erasure.replaced import note_replaced, read_replaced
from cly.store.erasure.states import Scrubber
from cly.store.errors import ClyError, LibraryDamaged
from cly.store.git.commits import read_commit
from cly.store.git.objects import COMMIT, Readable, Writable
from cly.store.git.pack import pack_listing
from cly.store.git.reach import added_objects, history, reachable
from cly.store.git.repack import loose_objects
from cly.store.git.repository import unfinished_commits
from cly.store.git.trial import Trial
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.tree.differences import changed_folders
from cly.store.tree.invariants import check_markers, check_session
from cly.store.tree.manifest import NotALibrary, check_format
from cly.store.tree.reviews import refresh_copies
from cly.store.tree.sessions import read_session
from cly.store.tree.upgrade import upgraded


class StrayNeedsRules(ClyError):
    code = "library-damaged"

    def __init__(self) -> None:
        message = "Commits off the branch must be redacted and merged before anything is purged."
        super().__init__(message, hint="Run `cly verify --repair`.")


def find_strays(
    library: Library, objects: Readable, commits: Iterable[str], live: Collection[str]
) -> list[str]:
    """Return the tips among `commits` that were once a state of the library, and are not `live`."""
    dead = {oid: read_commit(objects, oid) for oid in commits if oid not in live}
    if not dead:
        return []
    tips = dead.keys() - {parent for commit in dead.values() for parent in commit.parents}
    filtered = {old for old, new in read_replaced(library).items() if new in live}
    return sorted(tips - filtered - unfinished_commits(library.git_folder))


def missing_from(objects: Readable, head: str, stray: str) -> list[str] | None:
    """Return the sessions that merging a stray would change, or None if it would change nothing."""
    trial = Trial(objects)
    try:
        joined = _join(trial, head, stray, _NoRules())
    except StrayNeedsRules:
        return []
    if not joined:
        return None
    before, after = _root(trial, head), _root(trial, joined.commit)
    changed = changed_folders(trial, before, after).items()
    names = sorted(read_session(trial, tree, folder).name for folder, tree in changed)
    return None if before == after else names


def merge_strays(library: Library, scrubber: Scrubber | None, live: Collection[str] = ()) -> int:
    """Merge every stray and return how many there were. The caller holds the sync lock.

    `live` is all that the branch reaches, if that is known. Without a scrubber, a stray that
    has missed a redaction, or would undo one, raises StrayNeedsRules.
    """
    merged, database = 0, library.objects
    with library.lock():
        live = live or reachable(database, library.head())
        packed = (oid for pack in database.packs() for _, oid, _ in pack_listing(pack))
        commits = []
        for oid in {oid for oid in (*packed, *loose_objects(database)) if oid not in live}:
            with suppress(LibraryDamaged):
                commits += [oid] if database.read_typed(oid)[0] == COMMIT else []
        for stray in find_strays(library, database, commits, live) if live else ():
            merged += _merge(library, stray, scrubber or _NoRules())
    return merged


def _merge(library: Library, stray: str, scrubber: Scrubber) -> bool:
    with library.transaction() as transaction:
        head, objects = transaction.parent, transaction.objects
        joined = _join(objects, head, stray, scrubber) if head else None
        if not joined or joined.commit == head:
            return False
        note_replaced(library, joined.replaced)
        if joined.ours != head:
            hold_what_goes(library, objects, joined.ours)
        if joined.replaced:
            owe_purge(library)
        transaction.advance(joined.commit)
        refresh_copies(library)
    return True


def _join(objects: Writable, head: str, stray: str, scrubber: Scrubber) -> Joined | None:
    """Join the stray, or else what is whole of it. Return None if nothing can be taken from it."""
    if _join_whole(Trial(objects), head, stray, scrubber):  # A failure would leave objects behind.
        return _join_whole(objects, head, stray, scrubber)
    # No note says that a part is merged, as the rest may come. So it must not hold up a purge.
    with suppress(StrayNeedsRules):
        joined = _join_whole(objects, head, whole_part(objects, stray, head), scrubber)
        if joined and _root(objects, joined.commit) != _root(objects, head):
            return joined
    return None


def _root(objects: Writable, commit: str) -> str:
    return upgraded(objects, read_commit(objects, commit).tree)


def _join_whole(objects: Writable, head: str, stray: str, scrubber: Scrubber) -> Joined | None:
    """Return None for a commit that is no whole and valid state of a library."""
    try:
        before, root = (read_commit(objects, each).tree for each in (head, stray))
        check_format(objects, root, "A commit off the branch")
        joined = join(objects, head, stray, scrubber)
        commits = history(objects, [joined.commit], history(objects, [head]))
        for oid in (added := added_objects(objects, commits)):
            objects.read(oid)
        after = read_commit(objects, joined.commit).tree
        check_markers(objects, before, after)
        for folder, tree in changed_folders(objects, before, after).items():
            check_session(objects, folder, tree, lambda page: len(objects.read(page)))
    except (LibraryDamaged, NotALibrary):
        return None
    return redact_arrivals(objects, joined, added, scrubber)[0]


class _NoRules:
    """This is a stand-in for the redaction rules where they are not at hand."""

    def session(self, objects: Writable, entry: Entry) -> Entry:
        raise StrayNeedsRules

    def review(self, name: str, text: bytes) -> bytes:
        raise StrayNeedsRules

    def matches_pattern(self, pages: Iterable[bytes]) -> bool:
        return False
