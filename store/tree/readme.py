"""Write a session's `README.md`, which a git host shows for its folder: its title, and its pages.

It follows from the rest of the folder alone, so that every device writes the same one.
"""

import re

from cly.store.git.objects import BLOB, Node, Readable, Writable, read_tree, write_tree
from cly.store.model import Session
from cly.store.system.controls import plain_line
from cly.store.tree.layout import PROSE, README
from cly.store.tree.pages import page_paths

_MARKUP = re.compile(r"[\\`*_\[\]<>&#|~$@]")


def render_readme(objects: Readable, session: Session, prose: str) -> bytes:
    """Return the file. It gives no count or last time, which would change with every capture."""
    facts = {
        "Agent": session.agent,
        "Project": session.project and session.project.name,
        "Directory": session.directory,
        "Started": session.started,
    }
    lines = [f"# {_as_text(session.title) or _as_text(session.session_id)}", ""]
    lines += [f"- {name}: {_as_text(value)}" for name, value in facts.items() if value]
    if paths := page_paths(objects, prose, ".md"):
        lines += ["", "The conversation:", ""]
        lines += [f"- [Page {n}]({PROSE}/{path})" for n, path in enumerate(paths, 1)]
    return "\n".join([*lines, ""]).encode()


def with_readme(objects: Writable, tree: str, session: Session, prose: str) -> str:
    """Return a session's tree with its README, leaving every other file as it is."""
    readme = Node(BLOB, objects.add(BLOB, render_readme(objects, session, prose)))
    return write_tree(objects, read_tree(objects, tree) | {README: readme})


def in_format_of(objects: Writable, original: str, tree: str) -> str:
    """Return `tree` without its README if `original` has none, as format 1 would write it."""
    entries = read_tree(objects, tree)
    if README in read_tree(objects, original) or not entries.pop(README, None):
        return tree
    return write_tree(objects, entries)


def _as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", plain_line(text))
