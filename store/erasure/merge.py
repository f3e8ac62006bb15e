"""Join two histories. The result depends on the two commits alone, on no clock or order."""

from typing import NamedTuple

from cly.store.erasure.rewrite import Rewrite
from cly.store.erasure.states import Scrubber
from cly.store.erasure.swaps import ByRecord
from cly.store.git.commits import Commit, read_commit, write_commit
from cly.store.git.editor import TreeEditor
from cly.store.git.objects import TREE, Node, Writable, read_tree
from cly.store.git.reach import is_ancestor
from cly.store.tree.copies import keeps, settle
from cly.store.tree.differences import differing_sessions
from cly.store.tree.layout import SESSIONS
from cly.store.tree.markers import (
    FOLDERS,
    epoch_of,
    read_markers,
    unite_markers,
)
from cly.store.tree.sessions import read_session
from cly.store.tree.union import unite
from cly.store.tree.upgrade import upgraded

_MESSAGE = "Merge another device's history\n"


class Joined(NamedTuple):
    commit: str
    ours: str | None  # our commit after the other side's erasures
    replaced: dict[str, str]


def join(objects: Writable, ours: str | None, theirs: str, scrubber: Scrubber) -> Joined:
    """Join two histories into one.

    Each side is first filtered by the markers that it lacks, so nothing erased comes back.
    """
    if not ours:
        return Joined(theirs, None, {})
    our_root, their_root = (read_commit(objects, tip).tree for tip in (ours, theirs))
    markers = unite_markers(objects, our_root, their_root)
    replaced: dict[str, str] = {}
    ours = _catch_up(objects, ours, their_root, markers, scrubber, replaced)
    theirs = _catch_up(objects, theirs, our_root, markers, scrubber, replaced)
    if is_ancestor(objects, theirs, ours):
        return Joined(ours, ours, replaced)
    mine, other = read_commit(objects, ours), read_commit(objects, theirs)
    descends = is_ancestor(objects, ours, theirs)
    has_markers = epoch_of(objects, other.tree) == epoch_of(objects, markers)
    if descends and has_markers and not loses(objects, mine.tree, other.tree):
        return Joined(theirs, ours, replaced)
    tree = merge_trees(objects, mine.tree, other.tree, markers)
    merge = Commit(tree, tuple(sorted([ours, theirs])), max(mine.time, other.time), _MESSAGE)
    return Joined(write_commit(objects, merge), ours, replaced)


def merge_trees(objects: Writable, ours: str, theirs: str, markers: str) -> str:
    """Return the union in the newest format, which an older cly would not merge alike."""
    ours, theirs = upgraded(objects, ours), upgraded(objects, theirs)
    editor = TreeEditor(objects, ours)
    for name, node in read_tree(objects, theirs).items():
        if name != SESSIONS and name not in FOLDERS:
            editor.set(name, unite(objects, editor.get(name) or node, node))
    for name in FOLDERS:
        editor.set(name, read_tree(objects, markers).get(name))
    for own, copies in differing_sessions(objects, ours, theirs):
        if not copies:
            continue
        if own:
            both = [read_session(objects, tree) for tree in [*own.values(), *copies.values()]]
            copies = {copy.folder: copy.tree for copy in settle(objects, both)}
        for folder in own:
            editor.set(folder, None)
        for folder, tree in copies.items():
            editor.set(folder, Node(TREE, tree))
    return editor.write()


def _catch_up(
    objects: Writable,
    tip: str,
    other: str,
    markers: str,
    scrubber: Scrubber,
    replaced: dict[str, str],
) -> str:
    """Filter a history by the markers that it lacks, and that the root `other` has."""
    root = read_commit(objects, tip).tree
    if epoch_of(objects, root) == epoch_of(objects, markers):
        return tip
    has, due = read_markers(objects, root), read_markers(objects, markers)
    new = sorted(due.redactions.keys() - has.redactions.keys())
    swap = ByRecord(objects, due.redactions, new, scrubber, other) if new else None
    rewrite = Rewrite(objects, due.tombstones.keys() - has.tombstones.keys(), swap)
    tip = rewrite.history(tip)
    replaced.update(rewrite.replaced)
    return tip


def loses(objects: Writable, before: str, after: str) -> bool:
    """Return whether root `after` lacks a message, native file or marker of root `before`."""
    for copies, later in differing_sessions(objects, before, after):
        trees = later.values()
        if changed := [tree for tree in copies.values() if tree not in trees]:
            sides = [read_session(objects, tree) for tree in trees]
            if not all(keeps(objects, sides, read_session(objects, tree)) for tree in changed):
                return True
    return False
