"""Remove every trace of a rewritten history from this machine."""

import shutil
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cly.store.caches.derived import refresh_derived
from cly.store.config.locations import state_home
from cly.store.erasure.states import Scrubber
from cly.store.errors import LibraryBusy, LibraryDamaged
from cly.store.git.pack import pack_listing, remove_multi_pack_index
from cly.store.git.packed import Packed
from cly.store.git.reach import reachable
from cly.store.git.repack import loose_objects, repack
from cly.store.git.repository import BRANCH, mark_finished, unfinished_commits
from cly.store.git.upkeep_due import PURGE_OWED, WORKSHOP
from cly.store.library import Library
from cly.store.system.files import remove_file, replace_file, write_atomic
from cly.store.system.held_files import FileHeld, when_free
from cly.store.tree import reviews

# Folders of `.git` that may hold objects, or name those that are gone.
INCOMING, OUTGOING, DAMAGED = "cly-incoming", "cly-outgoing", "cly-damaged"
_LEFTOVERS = (INCOMING, OUTGOING, DAMAGED, "logs", "lost-found", "objects/info/commit-graphs")
_NOTES = ("ORIG_HEAD", "FETCH_HEAD", "index", "objects/info/commit-graph", "objects/info/packs")


def owe_purge(library: Library) -> None:
    """Note that a purge is owed.

    Call it before the branch moves, so that a crash cannot leave the old objects for good.
    """
    write_atomic(_debt(library), b"")


def purge_if_owed(library: Library, scrubber: Scrubber | None = None) -> None:
    if not _debt(library).exists():
        return
    from cly.store.erasure.strays import merge_strays

    with library.lock(), _naming_held_files():
        live = reachable(library.objects, library.head())
        _refuse_if_an_index_is_lost(library, live)
        if merge_strays(library, scrubber, live):
            live = reachable(library.objects, library.head())
        _drop_stale_refs(library, live)
        drop_objects(library, live)
        rebuild_caches(library)
        reviews.refresh_copies(library, purge=True)
        _drop_state()
        for commit in unfinished_commits(library.git_folder):
            mark_finished(library.git_folder, commit)
        _debt(library).unlink(missing_ok=True)


@contextmanager
def _naming_held_files() -> Iterator[None]:
    try:
        yield
    except FileHeld as error:
        hint = "Erased text is still on this disk. Close that program, and run `cly gc`."
        raise LibraryBusy(f"{error}.", hint=hint) from None


def rebuild_caches(library: Library) -> None:
    """Build the caches again from nothing, because SQLite keeps deleted text in its free pages.

    The caller holds the lock.
    """
    when_free(library.discard_caches)
    for draft in library.cache_folder.glob(".cly-*.tmp"):
        draft.unlink(missing_ok=True)
    for trial in library.cache_folder.glob("trial-*"):  # Of a `cly redact` that was killed.
        shutil.rmtree(trial, ignore_errors=True)
    refresh_derived(library.root, library.catalog, library.objects)


def _drop_state() -> None:
    """Delete this machine's own files that hold sessions' text. They are made again when needed."""
    for titles in Path(state_home()).glob("titles-*.json"):
        titles.unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(Path(state_home(), "handoffs"))
    for transfer in Path(state_home()).glob("transfers/*/"):  # As a killed `cly save` leaves.
        with suppress(FileNotFoundError):
            shutil.rmtree(transfer)


def _refuse_if_an_index_is_lost(library: Library, live: dict[str, int]) -> None:
    """Raise LibraryDamaged if a live object may be only in a pack that has lost its index.

    Such a pack would go as a crash's leftover, though a repair can still read it.
    """
    database = library.objects
    if {*database.pack_files()} - {*database.packs()}:
        packed, loose = database.packed_ids(), loose_objects(database)
        if not all(oid in packed or oid in loose for oid in live):
            raise LibraryDamaged("A pack has lost its index, so the erasure is not finished.")


def _drop_stale_refs(library: Library, live: Container[str]) -> None:
    """Delete the refs that point into the old history, such as a tag that someone made with git."""
    from dulwich.refs import DiskRefsContainer

    refs = DiskRefsContainer(str(library.git_folder))
    for name, oid in refs.as_dict().items():
        if name.decode() not in ("HEAD", BRANCH) and oid.decode() not in live:
            del refs[name]
    for note in _NOTES:
        (library.git_folder / note).unlink(missing_ok=True)


def drop_objects(library: Library, live: Container[str]) -> None:
    """Delete every other object, wherever in `.git` it may lie. Needs the lock."""
    database = library.objects

    def tainted() -> list[Path]:
        packs = database.packs()
        return [pack for pack in packs if any(oid not in live for _, oid, _ in pack_listing(pack))]

    # The pack with the rewritten commits joins in, so that their trees become deltas again.
    head = library.head()
    rewritten = [pack for pack in database.packs() if head in Packed([pack])] if head else []
    old = tainted()
    repack(database, [*old, *rewritten] if old else [], keep=live)
    with suppress(FileNotFoundError):  # In one step, since upkeep may be writing there.
        replace_file(library.git_folder / WORKSHOP, database.scratch() / WORKSHOP)
        shutil.rmtree(database.scratch() / WORKSHOP)
    remove_multi_pack_index(database)
    clean = {pack.stem for pack in {*database.packs()} - {*tainted()}}
    for file in sorted(database.pack_folder.iterdir()):  # An index goes before its pack.
        if file.stem not in clean:
            remove_file(file)
    for folder in _LEFTOVERS:
        with suppress(FileNotFoundError):
            shutil.rmtree(library.git_folder / folder)


def _debt(library: Library) -> Path:
    return library.git_folder / PURGE_OWED
