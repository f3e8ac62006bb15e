"""Compute object ids, and encode and decode trees. An id is forty hex digits."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Protocol

from msgspec import Struct

# The type numbers of the pack format.
COMMIT, TREE, BLOB = 1, 2, 3
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"

_HEADERS = {COMMIT: b"commit %d\0", TREE: b"tree %d\0", BLOB: b"blob %d\0"}
_TREE_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)


class Node(Struct, frozen=True, gc=False):
    """This says what a name in a tree points at. A named tuple takes five times as long to make."""

    kind: int
    oid: str


class Readable(Protocol):
    def read(self, oid: str) -> bytes:
        """Return an object's content. Raise LibraryDamaged if it is missing or unreadable."""


class Writable(Readable, Protocol):
    def add(self, kind: int, data: bytes | memoryview) -> str:
        """Store an object, unless it is there already, and return its id."""


def object_id(kind: int, data: bytes | memoryview) -> str:
    digest = hashlib.sha1(_HEADERS[kind] % len(data), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


def read_tree(objects: Readable, oid: str) -> dict[str, Node]:
    return {} if oid == EMPTY_TREE else _nodes(_TREE_ENTRY.findall(objects.read(oid)))


def differing_entries(
    objects: Readable, before: str, after: str
) -> list[tuple[str, Node | None, Node | None]]:
    """Return each name that two trees disagree on, in order, with its old and its new node."""
    if before == after:
        return []
    old, new = (
        set(_TREE_ENTRY.findall(objects.read(oid))) if oid != EMPTY_TREE else set()
        for oid in (before, after)
    )
    was, now = _nodes(old - new), _nodes(new - old)
    return [(name, was.get(name), now.get(name)) for name in sorted(was.keys() | now.keys())]


def _nodes(entries: Iterable[tuple[bytes, bytes, bytes]]) -> dict[str, Node]:
    return {
        name.decode(errors="replace"): Node(TREE if mode == b"40000" else BLOB, raw.hex())
        for mode, name, raw in entries
    }


def write_tree(objects: Writable, entries: Mapping[str, Node]) -> str:
    # Git sorts a folder as if its name ended in a slash.
    names = sorted(entries, key=lambda name: name + "/" if entries[name].kind == TREE else name)
    lines = []
    for name in names:
        node = entries[name]
        mode = b"40000" if node.kind == TREE else b"100644"
        lines.append(b"%s %s\0%s" % (mode, name.encode(), bytes.fromhex(node.oid)))
    return objects.add(TREE, b"".join(lines))


def look_up(objects: Readable, tree: str, path: str) -> Node | None:
    node: Node | None = Node(TREE, tree)
    for name in filter(None, path.split("/")):
        if not node or node.kind != TREE:
            return None
        node = read_tree(objects, node.oid).get(name)
    return node


def walk_blobs(objects: Readable, tree: str, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the path and id of every file below a tree."""
    for name, node in read_tree(objects, tree).items():
        if node.kind == TREE:
            yield from walk_blobs(objects, node.oid, f"{prefix}{name}/")
        else:
            yield prefix + name, node.oid


def tree_at(objects: Readable, tree: str, path: str) -> str:
    """Return the folder at a path, or the empty tree if there is none."""
    node = look_up(objects, tree, path)
    return node.oid if node and node.kind == TREE else EMPTY_TREE
