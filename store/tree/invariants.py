"""Check what must be true of a session, a tree and a commit, also when a sync brings them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from cly.store.errors import LibraryDamaged
from cly.store.git.objects import BLOB, EMPTY_TREE, TREE, Node, Readable, object_id, read_tree
from cly.store.git.reach import DEEPEST
from cly.store.model import Entry
from cly.store.tree.folders import subfolders
from cly.store.tree.layout import (
    ATTRIBUTES,
    LABELS,
    NATIVE,
    PROSE,
    README,
    SESSION_FILE,
    SESSIONS,
    session_folder,
)
from cly.store.tree.manifest import ROOT_FILES
from cly.store.tree.markers import read_markers, read_redaction, read_tombstone
from cly.store.tree.pages import list_pages
from cly.store.tree.reviews import REVIEWS, read_sources
from cly.store.tree.sessions import native_trees, read_messages, read_session

_TREE_ENTRY = re.compile(
    rb"(40000|100644) ([A-Za-z0-9_+~=@,%.-]{1,255})\0(?!\0{20}).{20}", re.DOTALL
)
_RESERVED = re.compile(rb"\.git.*|git~\d|gitmod~\d|gi7eba~\d|.*\.", re.IGNORECASE)
# The one file of git's own that a library has, and only with the content that cly gives it.
_ATTRIBUTES = b"100644 %s\0%s" % (
    ATTRIBUTES.encode(),
    bytes.fromhex(object_id(BLOB, ROOT_FILES[ATTRIBUTES])),
)
_PERSON = rb"[^<>\n\0]+ <[^<>\n\0]*> (?:0|[1-9]\d{0,10}) [+-]\d{4}\n"
_COMMIT = re.compile(
    rb"tree [0-9a-f]{40}\n(?:parent [0-9a-f]{40}\n)*author %scommitter %s"
    rb"(?:(?:gpgsig|encoding|mergetag)? [^\n\0]*\n)*\n[^\0]*" % (_PERSON, _PERSON)
)
_DEPTHS = {SESSION_FILE: 0, README: 0, PROSE: 2, NATIVE: 3}
_FOLDERS = (SESSIONS, LABELS, "receipts", "reviews", "snapshots", "tombstones")
_MOST_FILES = 20_000_000
_SHORTEST_ENTRY = 28  # bytes in a tree


def check_commit(oid: str, data: bytes) -> None:
    if not _COMMIT.fullmatch(data):
        raise LibraryDamaged(f"Commit {oid} is malformed.")


def check_tree(oid: str, data: bytes) -> None:
    """Check that a tree has only files and folders, once each and in git's order.

    Their names must be safe on every system.
    """
    position, last, names = 0, b"", set()
    while position < len(data):
        entry = _TREE_ENTRY.match(data, position)
        order = entry[2] + b"/" * (entry[1] == b"40000") if entry else b""
        is_reserved = entry and entry[0] != _ATTRIBUTES and _RESERVED.fullmatch(entry[2])
        if not entry or order <= last or entry[2] in names or is_reserved:
            raise LibraryDamaged(f"Tree {oid} has an entry with an unsafe name or kind.")
        position, last = entry.end(), order
        names.add(entry[2])


def check_breadth(objects: Readable, root: str) -> None:
    """Refuse a root that is too deep or holds too many files.

    A few trees that name each other many times would keep every later walk busy for ever.
    """

    @cache
    def files(tree: str, depth: int, is_sessions: bool) -> int:
        if depth >= DEEPEST:
            raise LibraryDamaged("The tree is deeper than a library's can be.")
        if is_sessions and depth == 2:  # A month: no more than this many, and quicker than a count.
            return 1 + len(objects.read(tree)) // _SHORTEST_ENTRY if tree != EMPTY_TREE else 1
        nodes = read_tree(objects, tree).values()
        return 1 + sum(files(n.oid, depth + 1, is_sessions) if n.kind == TREE else 1 for n in nodes)

    entries = read_tree(objects, root)
    if any(name in entries and entries[name].kind != TREE for name in _FOLDERS):
        raise LibraryDamaged("The tree has a file in the place of one of its folders.")
    folders = ((name, node.oid) for name, node in entries.items() if node.kind == TREE)
    if sum(files(oid, 0, name == SESSIONS) for name, oid in folders) > _MOST_FILES:
        raise LibraryDamaged("The tree holds more files than a library can.")


def check_markers(objects: Readable, before: str, after: str) -> None:
    """Check that the markers which root `after` adds can be read.

    One that cannot would stop every later erasure.
    """
    was, now = (read_markers(objects, root) for root in (before, after))
    for blob in {*now.tombstones.values()} - {*was.tombstones.values()}:
        read_tombstone(objects, blob)
    for blob in {*now.redactions.values()} - {*was.redactions.values()}:
        read_redaction(objects, blob)


def check_reviews(objects: Readable, before: str, roots: Iterable[str]) -> None:
    """Check the reviews that root `before` lacks. An erasure reads the reviews of every commit."""
    old = subfolders(objects, before).get(REVIEWS, EMPTY_TREE)
    checked = set(subfolders(objects, old).values())
    for folder in {subfolders(objects, root).get(REVIEWS, old) for root in roots} - {old}:
        for name, tree in subfolders(objects, folder).items():
            if tree not in checked:
                checked.add(tree)
                read_sources(objects, name, tree)
                if read_tree(objects, tree).get("text", Node(TREE, "")).kind != BLOB:
                    raise LibraryDamaged(f"The review {name} has no text.")


def _has_shape(objects: Readable, node: Node, depth: int) -> bool:
    """Tell whether a node is `depth` levels of folders with files in the last."""
    if node.kind != (TREE if depth else BLOB):
        return False
    below = set(read_tree(objects, node.oid).values()) if depth else ()
    return all(_has_shape(objects, each, depth - 1) for each in below)


def check_session(
    objects: Readable, folder: str, tree: str, size_of: Callable[[str], int], earlier: str = ""
) -> Entry:
    """Check a session against invariants 3 and 4 of docs/format.md, and return it.

    Pages shared with a sound `earlier` tree go unread.
    """
    for name, node in read_tree(objects, tree).items():
        if name in _DEPTHS and not _has_shape(objects, node, _DEPTHS[name]):
            raise LibraryDamaged(f"{folder} has no valid {name}.")
    entry = read_session(objects, tree, folder)
    session = entry.session
    is_side = re.fullmatch("[0-9a-f]{8}|", entry.variant)
    if not is_side or folder != session_folder(session, entry.variant):
        raise LibraryDamaged(f"{folder} holds a session that belongs in another folder.")
    numbers = (session.message_count, session.reader_version, session.generation)
    if not all(0 <= number < 1 << 62 for number in numbers):
        raise LibraryDamaged(f"{folder} has an impossible number in its {SESSION_FILE}.")
    ids = set()
    for message in read_messages(objects, entry):
        if message.id in ids:
            raise LibraryDamaged(f"{folder} has two messages with one id.")
        ids.add(message.id)
    if len(ids) != session.message_count:
        raise LibraryDamaged(f"{folder} has {len(ids)} messages, not {session.message_count}.")
    _check_sizes(objects, entry, size_of, read_session(objects, earlier) if earlier else None)
    return entry


def _check_sizes(
    objects: Readable, entry: Entry, size_of: Callable[[str], int], earlier: Entry | None
) -> None:
    trees = native_trees(objects, entry)
    old_trees = native_trees(objects, earlier) if earlier else {}
    old_sizes = {file.name: file.size for file in earlier.session.native} if earlier else {}
    for name, stated in ((file.name, file.size) for file in entry.session.native):
        pages = Counter(list_pages(objects, trees[name]))
        pages.subtract(list_pages(objects, old_trees.get(name, EMPTY_TREE)))
        size = old_sizes.get(name, 0) + sum(size_of(oid) * n for oid, n in pages.items() if n)
        if size != stated:
            raise LibraryDamaged(f"{entry.folder} has {size} bytes of {name}, not {stated}.")
