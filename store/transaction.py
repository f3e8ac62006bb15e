"""The one way to change the library: one pack, one commit, then the caches."""

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from cly.store.caches.catalog import Catalog
from cly.store.caches.cursors import CursorRow
from cly.store.caches.derived import Drafts, MonthPlan, Written, plan_derived, write_derived
from cly.store.caches.last_written import has_fallen_off, note_written
from cly.store.config.locations import state_home
from cly.store.config.switches import switch
from cly.store.git.batch import Batch
from cly.store.git.commits import new_commit, read_commit, write_commit
from cly.store.git.database import Database
from cly.store.git.editor import TreeEditor
from cly.store.git.objects import BLOB, EMPTY_TREE, TREE, Node
from cly.store.git.pack import PackWriter
from cly.store.git.repository import mark_finished, mark_unfinished, move_head, read_head
from cly.store.git.upkeep_due import is_upkeep_due, merge_if_overdue
from cly.store.model import Entry
from cly.store.system.detached import start_detached
from cly.store.system.threads import beside
from cly.store.tree import manifest
from cly.store.tree.commit_messages import commit_message
from cly.store.tree.copies import settle
from cly.store.tree.layout import tombstone_path
from cly.store.tree.upgrade import upgraded

_WORTH_A_THREAD = 50  # sessions, whose files are then written while the index is flushed


class Transaction:
    """A set of changes that become visible at once. `Library.transaction` holds the lock for it."""

    def __init__(self, root: Path, database: Database, catalog: Catalog) -> None:
        self._root, self._database, self._catalog = root, database, catalog
        self.parent = read_head(database.git_folder)
        self._parent_tree = read_commit(database, self.parent).tree if self.parent else EMPTY_TREE
        # Reads see the library and all that was added since.
        self.objects = PackWriter(database, tight=True)
        self.tree = TreeEditor(self.objects, self._parent_tree)
        self._copies: dict[tuple[str, str], list[Entry]] = {}
        self._cursors: list[CursorRow] = []
        self.drafts = Drafts(database.scratch())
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
        """Return a place to build objects that may or may not be adopted."""
        return Batch(self._database.scratch(), self.objects)

    def is_erased(self, agent: str, session_id: str) -> bool:
        return self.tree.get(tombstone_path(agent, session_id)) is not None

    def copies(self, agent: str, session_id: str) -> list[Entry]:
        """Return every side of a session as it now stands, the main one first."""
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
            if not before:  # The files of a session that grew are appended to.
                self.drafts.add(self.objects, copy)
        self._copies[agent, session_id] = after
        return True

    def set_cursor(self, cursor: CursorRow) -> None:
        self._cursors.append(cursor)

    def commit(self, action: str) -> str | None:
        """Publish the changes and return the commit; None, and no pack, if there are none.

        `action` is a verb such as "Capture" where sessions or labels changed, and the message
        goes on to name them. Otherwise it is the whole subject. It must hold no user's text,
        because no erasure reaches it.
        """
        tree = self.tree.write()
        if tree == self._parent_tree:
            self._prepare_caches(self.parent, tree)
            self._publish_caches()
            return None
        return self.commit_onto(self.parent, tree, action)

    def commit_onto(self, parent: str | None, tree: str, action: str) -> str:
        """Publish a tree as the child of any commit, such as the tip of a filtered history.

        A library of an older format first gets a commit that upgrades it. The branch moves once.
        """
        objects = self.objects
        older = read_commit(objects, parent).tree if parent else EMPTY_TREE
        before, after = upgraded(objects, older) if parent else older, upgraded(objects, tree)
        if before != older:
            subject = f"Upgrade the library to format {manifest.LIBRARY_FORMAT}\n"
            parent = write_commit(objects, new_commit(before, parent, subject))
        message = commit_message(objects, action, before, after)
        head = write_commit(objects, new_commit(after, parent, message))
        self.advance(head)
        return head

    def advance(self, head: str) -> None:
        """Move the branch to a commit that was fetched, or written to `self.objects`."""
        tree = read_commit(self.objects, head).tree
        manifest.check_format(self.objects, tree, str(self._root))
        mark_unfinished(self._database.git_folder, head)
        self.objects.publish(meanwhile=partial(self._prepare_caches, head, tree))
        move_head(self._database.git_folder, self.parent, head)
        if not has_fallen_off(self._database, self.parent):
            note_written(self._database, head)
        mark_finished(self._database.git_folder, head)
        self._publish_caches()
        self.objects.detach()
        merge_if_overdue(self._database)
        if switch("CLY_UPKEEP") is not False and is_upkeep_due(self._database):
            with suppress(OSError):  # The commit stands, and the next one tries again.
                start_detached(state_home(), "_upkeep", str(self._root.absolute()))

    def close(self) -> None:
        self.objects.discard()
        self.drafts.discard()
        self._catalog.connection.rollback()

    def _prepare_caches(self, head: str | None, tree: str) -> None:
        """Bring the caches up to a commit, unseen until `_publish_caches`."""
        self._catalog.follow(self.objects, head, tree)
        self._catalog.cursors.save(self._cursors)
        self._plans = plan_derived(self._root, self._catalog)

    def _publish_caches(self) -> None:
        written: list[Written] = []

        def write() -> None:
            written.append(write_derived(self._root, self.objects, self._plans, self.drafts))

        is_long = sum(len(plan.entries) for plan in self._plans) >= _WORTH_A_THREAD
        beside(self._catalog.connection.commit, write, threaded=is_long)
        self._catalog.mark_derived(*written[0])
