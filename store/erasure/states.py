"""Scrub one state of a session. Sync checks only the newest, so it may be malformed."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Protocol

from cly.store.errors import LibraryDamaged
from cly.store.git.objects import (
    BLOB,
    EMPTY_TREE,
    TREE,
    Node,
    Writable,
    object_id,
    read_tree,
    write_tree,
)
from cly.store.git.reach import tree_objects
from cly.store.model import Entry
from cly.store.tree.layout import SESSION_FILE
from cly.store.tree.pages import list_pages
from cly.store.tree.readme import in_format_of, render_readme
from cly.store.tree.sessions import decode_page, native_trees, read_session


class Scrubber(Protocol):
    """A scrubber applies this machine's redaction rules. What is clean is returned as it is."""

    def session(self, objects: Writable, entry: Entry) -> Entry: ...

    def review(self, name: str, text: bytes) -> bytes: ...

    def matches_pattern(self, pages: Iterable[bytes]) -> bool:
        """Return whether one of the user's own patterns matches. Without any, read no page."""


class States:
    def __init__(self, objects: Writable, scrubber: Scrubber) -> None:
        self._objects, self._scrubber = objects, scrubber
        self._messages_in = cache(lambda page: len(decode_page(objects.read(page))))

    def scrub(self, folder: str, tree: str) -> tuple[str, Entry | None]:
        """Return the clean tree, and its session if it is one. All else goes file by file."""
        below, files = tree_objects(self._objects, tree), set[str]()
        if entry := self._well_formed(folder, tree, below):
            entry = self._scrubber.session(self._objects, entry)
            if entry.tree != tree:
                tree = in_format_of(self._objects, tree, entry.tree)
                below = tree_objects(self._objects, tree)
            readme = render_readme(self._objects, entry.session, entry.revision)
            files = {*self._files_of(entry), object_id(BLOB, readme)}
        strays = {oid for oid, kind in below.items() if kind == BLOB} - files
        return self._scrub_files(tree, strays) if strays else tree, entry

    def _well_formed(self, folder: str, tree: str, below: Mapping[str, int]) -> Entry | None:
        """Return the session if the scrubber can rely on it. This reads each page only once."""
        with suppress(LibraryDamaged):
            entry = read_session(self._objects, tree, folder)
            folders = {entry.revision, *native_trees(self._objects, entry).values()} - {EMPTY_TREE}
            prose = list_pages(self._objects, entry.revision, ".jsonl")
            if (
                all(below.get(oid) == TREE for oid in folders)
                and all(below.get(oid) == BLOB for oid in self._files_of(entry))
                and sum(map(self._messages_in, prose)) == entry.session.message_count
            ):
                return entry
        return None

    def _files_of(self, entry: Entry) -> set[str]:
        paged = [(entry.revision, ".jsonl"), (entry.revision, ".md")]
        paged += [(tree, "") for tree in native_trees(self._objects, entry).values()]
        pages = (oid for tree, suffix in paged for oid in list_pages(self._objects, tree, suffix))
        return {read_tree(self._objects, entry.tree)[SESSION_FILE].oid, *pages}

    def _scrub_files(self, tree: str, files: set[str]) -> str:
        objects, review = self._objects, self._scrubber.review

        @cache
        def clean(node: Node) -> Node:
            if node.kind == TREE:
                old = read_tree(objects, node.oid)
                new = {name: clean(below) for name, below in old.items()}
                return node if new == old else Node(TREE, write_tree(objects, new))
            if node.oid not in files:
                return node
            # Its name tells nothing: JSON must stay valid, and a key in plain text spans lines.
            text = objects.read(node.oid)
            scrubbed = review("as.txt", review("as.json", text))
            return node if scrubbed == text else Node(BLOB, objects.add(BLOB, scrubbed))

        return clean(Node(TREE, tree)).oid
