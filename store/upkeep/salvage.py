"""Merge a remote history that a sync passes over, or else what is whole of it."""

from collections.abc import Container, Iterator
from contextlib import closing, suppress

from cly.store.erasure.purge import purge_if_owed
from cly.store.erasure.replaced import note_replaced
from cly.store.erasure.states import Scrubber
from cly.store.errors import LibraryDamaged
from cly.store.git.commits import new_commit, write_commit
from cly.store.git.editor import TreeEditor
from cly.store.git.objects import EMPTY_TREE, TREE, Node, read_tree
from cly.store.git.reach import tree_objects
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.sync.admission import Arrival, admit
from cly.store.sync.pool import Pool
from cly.store.sync.report import SyncReport
from cly.store.tree import manifest
from cly.store.tree.copies import settle
from cly.store.tree.folders import by_session, subfolders
from cly.store.tree.invariants import check_breadth, check_markers, check_reviews
from cly.store.tree.layout import SESSIONS
from cly.store.tree.markers import REDACTIONS, TOMBSTONES, read_markers
from cly.store.tree.reviews import REVIEWS
from cly.store.tree.upgrade import completed
from cly.store.upkeep.walk import Walk

_DEEPEST_FOLDER = 4  # receipts/KIND/AGENT/ID


def salvage(library: Library, pool: Pool, url: str, tip: str, scrubber: Scrubber) -> list[str]:
    """Save what is whole by a sync's own merge, so that erasures reach both sides.

    `tip` then counts as merged, and the pool is closed.
    """
    report, actions = SyncReport("", url), []

    def is_admitted(commit: str) -> bool:
        with suppress(LibraryDamaged, manifest.NotALibrary):
            admit(library, pool, commit, scrubber, report)
            return True
        return False

    with closing(pool):
        walk = Walk(pool, tip)
        if walk.commits and not (is_admitted(tip) or is_admitted(_whole_part(library, pool, walk))):
            # What a redaction puts in the place of our states may be among the lost.
            if not is_admitted(_whole_part(library, pool, walk, without=REDACTIONS)):
                return [f"Nothing could be saved from the history {tip}."]
            actions.append("Its redactions could not be repeated here: run `cly redact`.")
        pool.clear()
    if head := library.head():
        note_replaced(library, {tip: head})
    purge_if_owed(library)
    actions += [f"{held.name} was {held.reason} there, and now here." for held in report.erased]
    for path in walk.missing.values():
        if path.startswith((TOMBSTONES, REDACTIONS)):
            actions.append(f"{path} is lost: erase or redact again here what it named.")
    return [f"Sessions saved from a damaged history: {report.pulled}.", *actions]


def _whole_part(library: Library, pool: Pool, walk: Walk, without: str = "") -> str:
    """Store a commit without parents, whose files are still in the pool."""
    with library.transaction() as transaction, closing(Arrival(library, pool)) as objects:
        writer = transaction.objects
        writer.base = objects
        editor = TreeEditor(writer, EMPTY_TREE)
        for name, tree in subfolders(objects, walk.newest_root()).items():
            if name not in (SESSIONS, without):
                for path, part in _valid_parts(objects, name, Node(TREE, tree), set()):
                    editor.set(path, part)
        erased = read_markers(writer, editor.write()).tombstones
        for entry in _valid_sessions(objects, walk, erased):
            editor.set(entry.folder, Node(TREE, entry.tree))
        commit = new_commit(completed(writer, editor.write()), None, "Salvage a damaged history\n")
        oid = write_commit(writer, commit)
        writer.publish()
    return oid


def _valid_sessions(objects: Arrival, walk: Walk, erased: Container[str]) -> Iterator[Entry]:
    """Yield the newest whole state of each session that was not erased."""
    for key, folders in by_session(walk.sound).items():
        copies = []
        for folder, tree in folders.items() if key not in erased else ():
            with suppress(LibraryDamaged):
                objects.check_objects(tree_objects(objects, tree))
                copies.append(objects.check_session(folder, tree))
        yield from settle(objects, copies)


def _valid_parts(
    objects: Arrival, path: str, node: Node, opened: set[str]
) -> Iterator[tuple[str, Node]]:
    """Yield the folder, or else what is valid in it.

    One lost tombstone must not cost the others.
    """
    try:
        editor = TreeEditor(objects, EMPTY_TREE)
        editor.set(path, node)
        alone = editor.write()
        check_breadth(objects, alone)
        objects.check_objects(tree_objects(objects, alone))
        check_markers(objects, EMPTY_TREE, alone)
        check_reviews(objects, EMPTY_TREE, [alone])
    except LibraryDamaged:
        is_unit = path.startswith(f"{REVIEWS}/") or path.count("/") >= _DEEPEST_FOLDER
        if node.kind == TREE and not is_unit and node.oid not in opened:
            opened.add(node.oid)
            with suppress(LibraryDamaged):
                for name, below in read_tree(objects, node.oid).items():
                    yield from _valid_parts(objects, f"{path}/{name}", below, opened)
    else:
        yield path, node
