"""Raise a root tree to the newest format. Every device derives the same tree, and loses none."""

from contextlib import suppress

from cly.store.errors import LibraryDamaged
from cly.store.git.editor import TreeEditor
from cly.store.git.objects import BLOB, TREE, Node, Writable, read_tree
from cly.store.tree.folders import session_folders
from cly.store.tree.layout import README
from cly.store.tree.manifest import LIBRARY_FORMAT, ROOT_FILES, format_of
from cly.store.tree.readme import with_readme
from cly.store.tree.sessions import read_session


def upgraded(objects: Writable, root: str) -> str:
    """Return the root in the newest format, which is the same root if it has that already."""
    return root if format_of(objects, root) >= LIBRARY_FORMAT else completed(objects, root)


def completed(objects: Writable, root: str) -> str:
    """Return the root with the files that every library has, and a README for each session."""
    editor = TreeEditor(objects, root)
    for name, content in ROOT_FILES.items():
        editor.set(name, Node(BLOB, objects.add(BLOB, content)))
    for folder, tree in session_folders(objects, root).items():
        with suppress(LibraryDamaged):  # One damaged session must not stop every later capture.
            if README not in read_tree(objects, tree):
                entry = read_session(objects, tree, folder)
                whole = with_readme(objects, tree, entry.session, entry.revision)
                editor.set(folder, Node(TREE, whole))
    return editor.write()
