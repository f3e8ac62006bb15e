"""Taking what is whole from a remote history that has lost some of its objects."""

from contextlib import closing, suppress

from cly.store.erasure.purge import INCOMING
from cly.store.erasure.replaced import note_replaced
from cly.store.erasure.swaps import Scrubber
from cly.store.errors import LibraryDamaged
from cly.store.git.objects import EMPTY_TREE, TREE, read_tree, write_tree
from cly.store.git.reach import tree_objects
from cly.store.invariants import check_breadth, check_markers, check_reviews
from cly.store.layout import SESSIONS, is_portable
from cly.store.library import Library
from cly.store.sync.admission import Arrival
from cly.store.sync.pool import Pool
from cly.store.sync.site import Site, Survey
from cly.store.transaction import Transaction
from cly.store.upkeep.walk import Walk


def salvage(library: Library, site: Site, survey: Survey, tip: str, scrubber: Scrubber) -> int:
    """Each session's newest whole state, without the history. `tip` then counts as merged."""
    pool, saved = Pool(site, survey, library.objects, library.git_folder / INCOMING), 0
    with library.transaction() as transaction, closing(Arrival(library, pool)) as objects:
        walk = Walk(pool, tip)
        if not transaction.parent and tip in walk.commits:
            _take_other_folders(transaction, objects, walk.commits[tip].tree)
        for folder, tree in walk.sound.items():
            with suppress(LibraryDamaged):
                objects.check_objects(tree_objects(objects, tree))
                entry = objects.check_session(folder, tree)
                if not transaction.is_erased(entry.session.agent, entry.session.session_id):
                    entry = scrubber.session(objects, entry)
                    _copy(transaction, objects, entry.tree)
                    saved += transaction.put_session(entry)
        transaction.commit(f"Salvage {saved} session{'s' * (saved != 1)} from a remote")
    pool.clear()
    if head := library.head():
        note_replaced(library, {tip: head})
    return saved


def _take_other_folders(transaction: Transaction, objects: Arrival, root: str) -> None:
    """Only into an empty library, where tombstones have no history to filter."""
    with suppress(LibraryDamaged):
        for name, node in read_tree(objects, root).items():
            with suppress(LibraryDamaged):
                if name != SESSIONS and node.kind == TREE and is_portable(name):
                    alone = write_tree(objects, {name: node})
                    check_breadth(objects, alone)
                    check_markers(objects, EMPTY_TREE, alone)
                    check_reviews(objects, EMPTY_TREE, [alone])
                    _copy(transaction, objects, node.oid)
                    transaction.tree.set(name, node)


def _copy(transaction: Transaction, objects: Arrival, tree: str) -> None:
    below = tree_objects(objects, tree)
    objects.check_objects(below)
    for oid, entry in objects.new_entries(below):
        if oid not in transaction.objects:
            transaction.objects.add_entry(oid, entry)
