"""Find what the history holds and the newest state has dropped, although nobody erased it."""

from collections.abc import Iterable
from contextlib import suppress

from cly.store.errors import LibraryDamaged
from cly.store.git.objects import Readable
from cly.store.git.trial import Trial
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.tree.copies import keeps
from cly.store.tree.differences import changed_folders
from cly.store.tree.folders import by_session, key_of
from cly.store.tree.invariants import check_session
from cly.store.tree.manifest import format_of
from cly.store.tree.markers import read_markers
from cly.store.tree.sessions import native_trees, read_session, write_session
from cly.store.upkeep.walk import Walk


def find_dropped(objects: Readable, walk: Walk) -> list[Entry]:
    """Return each session that is gone, and each copy that the newest commit does not keep.

    Format 1 let one copy replace another, so its commits are not compared with each other.
    """
    trial, tip = Trial(objects), walk.commits[walk.tip]
    newest = by_session(walk.newest_folders())
    erased = read_markers(objects, tip.tree).tombstones
    doubtful = {tree: folder for folder, tree in walk.sound.items() if key_of(folder) not in newest}
    for root in (walk.commits[parent].tree for parent in tip.parents):
        if format_of(objects, root) > 1:
            changed = changed_folders(objects, tip.tree, root)
            doubtful |= {tree: folder for folder, tree in changed.items()}
    dropped = []
    for tree, folder in doubtful.items():
        sides = [read_session(objects, each) for each in newest.get(key_of(folder), {}).values()]
        # An earlier state may be malformed, and then cannot be brought back.
        with suppress(LibraryDamaged):
            copy = read_session(objects, tree, folder)
            # A later reader may arrange the same records in other files and sides.
            version = copy.session.reader_version
            is_read_again = any(side.session.reader_version > version > 0 for side in sides)
            if not (key_of(folder) in erased or is_read_again or keeps(trial, sides, copy)):
                dropped.append(check_session(objects, folder, tree, lambda o: len(objects.read(o))))
    return dropped


def put_back(library: Library, copies: Iterable[Entry]) -> None:
    """Unite earlier copies with the newest state."""
    with library.transaction() as transaction:
        objects = transaction.objects
        for copy in copies:
            trees = native_trees(objects, copy)
            transaction.put_session(write_session(objects, copy.session, copy.revision, trees))
        transaction.commit("Bring back")
