"""The one way to change the library: one pack, one commit, then the caches."""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from cly.store.caches.cursors import CursorRow
from cly.store.caches.derived import Drafts, MonthPlan, plan_derived, write_derived
from cly.store.git.batch import Batch
from cly.store.git.commits import Commit, read_commit, write_commit
from cly.store.git.editor import TreeEditor
from cly.store.git.objects import BLOB, TREE, Node
from cly.store.git.pack import PackWriter, merge_small_packs
from cly.store.git.repository import move_head
from cly.store.model import Entry
from cly.store.system.threads import beside
from cly.store.tree import manifest
from cly.store.tree.copies import settle
from cly.store.tree.layout import MANIFEST, tombstone_path

if TYPE_CHECKING:
    from cly.store.library import Library

SESSION_TRAILER = "Session: "
MORE_TRAILER = "More-sessions: "
_MOST_TRAILERS = 200
_WORTH_A_THREAD = 50  # sessions, whose files are then written while the index is flushed


class Transaction:
    """Made by `Library.transaction`, which holds the lock. It ends with `commit` or `advance`."""

    def __init__(self, library: "Library") -> None:
        self._library = library
        self._catalog = library.catalog
        self.parent = library.head()
        self._parent_tree = library.tree(self.parent)
        # Reads see the library and all that was added since.
        self.objects = PackWriter(library.objects, tight=True)
        self.tree = TreeEditor(self.objects, self._parent_tree)
        self._copies: dict[tuple[str, str], list[Entry]] = {}
        self._cursors: list[CursorRow] = []
        self.drafts = Drafts(library.objects.scratch())
        self._plans: list[MonthPlan] = []
        self._catalog.connection.execute("BEGIN IMMEDIATE")

    def read(self, path: str) -> bytes | None:
        node = self.tree.get(path)
        return self.objects.read(node.oid) if node and node.kind == BLOB else None

    def write(self, path: str, data: bytes) -> None:
        """Put a file that is not part of a session. Each part of `path` must be a safe name."""
        self.tree.set(path, Node(BLOB, self.objects.add(BLOB, data)))

    def remove(self, path: str) -> None:
        self.tree.set(path, None)

    def batch(self) -> Batch:
        """A place to build objects that may or may not be adopted."""
        return Batch(self._library.objects.scratch(), self.objects)

    def is_erased(self, agent: str, session_id: str) -> bool:
        return self.tree.get(tombstone_path(agent, session_id)) is not None

    def copies(self, agent: str, session_id: str) -> list[Entry]:
        """Every side of a session as it now stands, the main one first."""
        changed = self._copies.get((agent, session_id))
        return self._catalog.copies(agent, session_id) if changed is None else changed

    def put_session(self, entry: Entry, *, replaces: Iterable[str] = ()) -> bool:
        """Add a copy by the rule in `cly.store.tree.copies`; tell whether anything changed.

        Its objects must be in `self.objects`. Copies whose trees are in `replaces` always go.
        """
        agent, session_id = entry.session.agent, entry.session.session_id
        before, replaced = self.copies(agent, session_id), set(replaces)
        after = settle(self.objects, [entry, *(c for c in before if c.tree not in replaced)])
        if after == before:
            return False
        for copy in before:
            self.tree.set(copy.folder, None)
        for copy in after:
            self.tree.set(copy.folder, Node(TREE, copy.tree))
            # Now and not at the commit, so that it overlaps with a capture's workers.
            self._catalog.text.add_pages(self.objects, copy)
            self.drafts.add(self.objects, copy)
        self._copies[agent, session_id] = after
        return True

    def set_cursor(self, cursor: CursorRow) -> None:
        self._cursors.append(cursor)

    def commit(self, subject: str, *, merging: Sequence[str] = ()) -> str | None:
        """Publish the changes and return the commit; None, and no pack, if there are none.

        The subject must hold no title or prose. `merging` names further parents.
        """
        tree = self.tree.write()
        if tree == self._parent_tree and not merging:
            self._prepare_caches(self.parent, tree)
            self._publish_caches()
            return None
        if not self.tree.get(MANIFEST):
            self.write(MANIFEST, manifest.CONTENT)
            tree = self.tree.write()
        parents = (*([self.parent] if self.parent else []), *merging)
        commit = Commit(tree, parents, int(time.time()), self._message(subject))
        head = write_commit(self.objects, commit)
        self.advance(head)
        return head

    def advance(self, head: str) -> None:
        """Move the branch to a commit that was fetched, or written to `self.objects`."""
        library, tree = self._library, read_commit(self.objects, head).tree
        manifest.check_format(self.objects, tree, str(library.root))
        self.objects.publish(meanwhile=partial(self._prepare_caches, head, tree))
        move_head(library.git_folder, self.parent, head)
        self._publish_caches()
        self.objects.detach()
        merge_small_packs(library.objects)

    def close(self) -> None:
        self.objects.discard()
        self.drafts.discard()
        self._catalog.connection.rollback()

    def _prepare_caches(self, head: str | None, tree: str) -> None:
        """Nobody sees any of this before `_publish_caches`."""
        self._catalog.follow(self.objects, head, tree)
        self._catalog.cursors.save(self._cursors)
        self._plans = plan_derived(self._library.root, self._catalog)

    def _publish_caches(self) -> None:
        stamps: dict[str, str] = {}

        def write() -> None:
            stamps.update(write_derived(self._library.root, self.objects, self._plans, self.drafts))

        is_long = sum(len(plan.entries) for plan in self._plans) >= _WORTH_A_THREAD
        beside(self._catalog.connection.commit, write, threaded=is_long)
        self._catalog.mark_derived(stamps)

    def _message(self, subject: str) -> str:
        names = sorted(" ".join(f"{agent}:{each}".split()) for agent, each in self._copies)
        trailers = [SESSION_TRAILER + name for name in names[:_MOST_TRAILERS]]
        if len(names) > _MOST_TRAILERS:
            trailers.append(f"{MORE_TRAILER}{len(names) - _MOST_TRAILERS}")
        return "\n".join([subject, "", *trailers]).rstrip("\n").replace("\0", "") + "\n"
