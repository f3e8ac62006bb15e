"""Save what can be saved of a commit whose history or files were copied only in part."""

from contextlib import suppress

from cly.store.errors import LibraryDamaged
from cly.store.git.commits import Commit, read_commit, write_commit
from cly.store.git.objects import EMPTY_TREE, TREE, Node, Writable, read_tree, write_tree
from cly.store.git.reach import tree_objects
from cly.store.tree.layout import SESSIONS
from cly.store.tree.markers import FOLDERS
from cly.store.tree.reviews import REVIEWS

# How far below a top folder the things lie that are kept whole or not at all.
_UNIT_DEPTHS = {SESSIONS: 3, REVIEWS: 1}


def whole_part(objects: Writable, commit: str, head: str) -> str:
    """Return a commit without parents that has each whole session, review and file of `commit`.

    It has no marker that `head` lacks: a redaction cannot be repeated without all of its objects.
    """

    def kept(path: tuple[str, ...], node: Node, ours: Node | None) -> Node | None:
        if node == ours:
            return node
        if node.kind != TREE and path[0] in FOLDERS:
            return None
        with suppress(LibraryDamaged):
            if node.kind == TREE and not (path and _UNIT_DEPTHS.get(path[0]) == len(path) - 1):
                own = read_tree(objects, ours.oid) if ours and ours.kind == TREE else {}
                entries = {
                    name: whole
                    for name, below in read_tree(objects, node.oid).items()
                    if (whole := kept((*path, name), below, own.get(name)))
                }
                return Node(TREE, write_tree(objects, entries)) if entries else None
            for oid in tree_objects(objects, node.oid) if node.kind == TREE else [node.oid]:
                objects.read(oid)
            return node
        return None

    old = read_commit(objects, commit)
    root = kept((), Node(TREE, old.tree), Node(TREE, read_commit(objects, head).tree))
    message = "Recover what is whole of a commit off the branch\n"
    return write_commit(objects, Commit(root.oid if root else EMPTY_TREE, (), old.time, message))
