"""Change a tree, reading and rewriting only the folders on the way to each change."""

from cly.store.git.objects import EMPTY_TREE, TREE, Node, Writable, read_tree, write_tree


class TreeEditor:
    def __init__(self, objects: Writable, tree: str) -> None:
        self._objects = objects
        self._entries = read_tree(objects, tree)
        self._opened: dict[str, TreeEditor] = {}

    def get(self, path: str) -> Node | None:
        name, _, rest = path.partition("/")
        if rest:
            exists = name in self._opened or name in self._entries
            return self._folder(name).get(rest) if exists else None
        self._close(name)
        return self._entries.get(name)

    def set(self, path: str, node: Node | None) -> None:
        """Put `node` at `path`; None removes what is there. Emptied folders vanish."""
        name, _, rest = path.partition("/")
        if rest:
            self._folder(name).set(rest, node)
            return
        self._opened.pop(name, None)
        if node:
            self._entries[name] = node
        else:
            self._entries.pop(name, None)

    def write(self) -> str:
        for name in list(self._opened):
            self._close(name)
        return write_tree(self._objects, self._entries) if self._entries else EMPTY_TREE

    def _folder(self, name: str) -> "TreeEditor":
        if name not in self._opened:
            node = self._entries.get(name)
            tree = node.oid if node and node.kind == TREE else EMPTY_TREE
            self._opened[name] = TreeEditor(self._objects, tree)
        return self._opened[name]

    def _close(self, name: str) -> None:
        if name in self._opened:
            tree = self._opened[name].write()
            self.set(name, None if tree == EMPTY_TREE else Node(TREE, tree))
