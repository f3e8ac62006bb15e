"""Unite two trees path by path. This is the merge rule for all that is not a session."""

from contextlib import suppress

import msgspec

from cly.store.git.objects import TREE, Node, Readable, Writable, read_tree, write_tree


class _Sequenced(msgspec.Struct):
    sequence: int = 0


def sequence_of(objects: Readable, blob: str) -> int:
    with suppress(ValueError, RecursionError):
        return msgspec.json.decode(objects.read(blob), type=_Sequenced).sequence
    return 0


def unite(objects: Writable, one: Node, other: Node) -> Node:
    """Merge two nodes, folder by folder.

    Of two files the higher "sequence" wins, then the higher id. A folder beats a file.
    """
    if one == other:
        return one
    if one.kind != other.kind:
        return one if one.kind == TREE else other
    if one.kind != TREE:
        return max(one, other, key=lambda node: (sequence_of(objects, node.oid), node.oid))
    entries = read_tree(objects, one.oid)
    for name, node in read_tree(objects, other.oid).items():
        entries[name] = unite(objects, entries.get(name, node), node)
    return Node(TREE, write_tree(objects, entries))
