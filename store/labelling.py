"""Tag and rename a session, each as one commit. The caller has redacted the text."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from cly.store.errors import SessionNotFound
from cly.store.library import Library
from cly.store.model import Session
from cly.store.transaction import Transaction
from cly.store.tree.labels import TAG_PREFIX, TITLE_FILE, Label, label_files, labels_tree, tag_key
from cly.store.tree.layout import LABELS, session_key


def set_tags(
    library: Library, session: Session, names: Iterable[str], *, removed: bool = False
) -> str | None:
    """Add or remove tags, and return the commit, or None if they were so already."""
    with _editing(library, session) as editor:
        files = {
            tag_key(label.text): name
            for name, label in editor.files.items()
            if name.startswith(TAG_PREFIX)
        }
        for name in names:
            # Random, because a redaction does not reach a path.
            file = files.setdefault(tag_key(name), f"{TAG_PREFIX}{os.urandom(6).hex()}.json")
            old = editor.files.get(file)
            if removed != (not old or old.removed):
                editor.put(file, name, removed)
        return editor.transaction.commit("Untag" if removed else "Tag")


def set_title(library: Library, session: Session, title: str) -> str | None:
    """Choose a title, or with "" go back to the agent's own. Return the commit, if there is one."""
    with _editing(library, session) as editor:
        old = editor.files.get(TITLE_FILE)
        if title != (old.text if old else ""):
            editor.put(TITLE_FILE, title, removed=not title)
        return editor.transaction.commit("Rename")


class _Editor:
    def __init__(self, transaction: Transaction, key: str, root: str) -> None:
        self.transaction, self._key = transaction, key
        self.files = label_files(transaction.objects, labels_tree(transaction.objects, root, key))

    def put(self, file: str, text: str, removed: bool) -> None:
        """Write a label that beats all that this machine has seen, however wrong its clock is."""
        seen = max((label.sequence for label in self.files.values()), default=0)
        self.files[file] = Label(max(seen + 1, time.time_ns() // 1_000_000), text, removed)
        self.transaction.write(f"{LABELS}/{self._key}/{file}", self.files[file].encode())


@contextmanager
def _editing(library: Library, session: Session) -> Iterator[_Editor]:
    with library.transaction() as transaction:
        if not transaction.copies(session.agent, session.session_id):
            raise SessionNotFound(
                f"{session.agent}:{session.session_id} was erased meanwhile.",
                hint="`cly list --all` shows the ids.",
            )
        key = session_key(session.agent, session.session_id)
        yield _Editor(transaction, key, library.tree(transaction.parent))
