"""Filter the history. This is part of the format: every device must derive the same commits.

It keeps each commit, with its time and author, even one that it leaves empty. A message that
names sessions is derived again from what is left. So filtering in several steps, in any order,
gives what filtering at once gives.
"""

from collections.abc import Callable, Collection
from typing import Protocol

from cly.store.git.commits import write_commit
from cly.store.git.objects import EMPTY_TREE, TREE, Node, Writable, read_tree, write_tree
from cly.store.git.reach import history
from cly.store.tree import reviews
from cly.store.tree.commit_messages import rewritten_message
from cly.store.tree.folders import key_of
from cly.store.tree.layout import LABELS, SESSIONS, session_key
from cly.store.tree.receipts import RECEIPTS

_Leaf = Callable[[str, Node], str]


class Swap(Protocol):
    """A swap gives the id that takes an object's place in a redaction. It may be the same id."""

    def session(self, folder: str, tree: str) -> str: ...

    def review(self, name: str, blob: str) -> str: ...

    def label(self, key: str, blob: str) -> str: ...


class Rewrite:
    def __init__(
        self, objects: Writable, erased: Collection[str], swap: Swap | None = None
    ) -> None:
        """Prepare to drop the sessions whose keys are in `erased`, and to redact by `swap`."""
        self._objects, self._erased, self._swap = objects, erased, swap
        self._done: dict[tuple[str, str], str] = {}
        # What each changed commit, and each changed folder above the sessions, became.
        self.replaced: dict[str, str] = {}

    def history(self, tip: str) -> str:
        if not (self._erased or self._swap):
            return tip
        commits = history(self._objects, [tip])
        for oid, old in commits.items():
            parents = tuple(dict.fromkeys(self.replaced.get(each, each) for each in old.parents))
            new = old._replace(tree=self._root(old.tree), parents=parents)
            before = commits[old.parents[0]].tree if old.parents else EMPTY_TREE
            if (self._root(before), new.tree) != (before, old.tree):
                message = rewritten_message(self._objects, new, self._root(before))
                new = new._replace(message=message)
            if new != old:
                self.replaced[oid] = write_commit(self._objects, new)
        return self.replaced.get(tip, tip)

    def _root(self, tree: str) -> str:
        return self._folder("", tree, 0, self._top)

    def _top(self, name: str, node: Node) -> str:
        if node.kind != TREE:
            return node.oid
        if name == SESSIONS:
            return self._folder(name, node.oid, 2, self._session)
        if name == LABELS:
            return self._folder(name, node.oid, 1, self._labels)
        if name == RECEIPTS and self._erased:
            return self._folder(name, node.oid, 2, self._receipt)
        return self._reviews(node.oid) if name == reviews.REVIEWS else node.oid

    def _session(self, folder: str, node: Node) -> str:
        if key_of(folder) in self._erased:
            return EMPTY_TREE
        return (
            self._swap.session(folder, node.oid) if self._swap and node.kind == TREE else node.oid
        )

    def _labels(self, path: str, node: Node) -> str:
        if path.partition("/")[2] in self._erased:
            return EMPTY_TREE
        return self._label(path, node) if self._swap else node.oid

    def _label(self, path: str, node: Node) -> str:
        assert self._swap
        if node.kind == TREE:
            return self._folder(path, node.oid, 0, self._label)
        return self._swap.label("/".join(path.split("/")[1:3]), node.oid)

    def _receipt(self, path: str, node: Node) -> str:
        return EMPTY_TREE if path.split("/", 2)[2] in self._erased else node.oid

    def _reviews(self, tree: str) -> str:
        if ("made from", tree) not in self._done:
            self._done["made from", tree] = reviews.without_sessions(
                self._objects, tree, lambda *session: session_key(*session) in self._erased
            )
        return self._folder(reviews.REVIEWS, self._done["made from", tree], 1, self._review)

    def _review(self, path: str, node: Node) -> str:
        _, name, file = path.split("/")
        is_text = file == "text" and node.kind != TREE
        return self._swap.review(name, node.oid) if self._swap and is_text else node.oid

    def _folder(self, path: str, tree: str, depth: int, leaf: _Leaf) -> str:
        """Pass all that lies `depth` folders further down through `leaf`."""
        if (path, tree) not in self._done:
            old, new = read_tree(self._objects, tree), {}
            for name, node in old.items():
                below, oid = f"{path}/{name}".lstrip("/"), node.oid
                if not depth:
                    oid = leaf(below, node)
                elif node.kind == TREE:
                    oid = self._folder(below, oid, depth - 1, leaf)
                if oid != EMPTY_TREE:
                    new[name] = node if oid == node.oid else Node(node.kind, oid)
            if new != old:
                self.replaced[tree] = write_tree(self._objects, new) if new else EMPTY_TREE
            self._done[path, tree] = tree if new == old else self.replaced[tree]
        return self._done[path, tree]
