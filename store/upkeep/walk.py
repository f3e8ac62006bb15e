"""Walk a history that may be damaged, to find what is missing and whose it is."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Protocol

from cly.store.errors import LibraryDamaged
from cly.store.git.commits import Commit, read_commit
from cly.store.git.objects import EMPTY_TREE, TREE, Node, Readable, read_tree
from cly.store.git.reach import DEEPEST
from cly.store.tree.folders import key_of
from cly.store.tree.invariants import check_session
from cly.store.tree.layout import SESSIONS
from cly.store.tree.manifest import NotALibrary, check_format
from cly.store.tree.markers import read_markers
from cly.store.tree.sessions import read_session
from cly.store.upkeep.findings import Finding, Verdict


class Described(Readable, Protocol):
    def describe(self, oid: str) -> tuple[int, int]:
        """Return an object's kind and size. Raise LibraryDamaged if it is missing."""


def is_session_folder(path: str) -> bool:
    return path.startswith(f"{SESSIONS}/") and path.count("/") == 3


class Walk:
    def __init__(self, objects: Described, tip: str) -> None:
        self._objects, self.tip = objects, tip
        self.commits: dict[str, Commit] = {}  # those that can be read, the tip first
        self.missing: dict[str, str] = {}  # a path of each missing object
        self.hurt: dict[str, set[str]] = {}  # by folder: the states with something missing
        self.sound: dict[str, str] = {}  # by folder: the newest whole state
        self._is_whole: dict[str, bool] = {EMPTY_TREE: True}
        waiting = [tip]
        for oid in waiting:
            if oid not in self.commits and self._has(oid, "(a commit)"):
                self.commits[oid] = read_commit(objects, oid)
                self._visit("", Node(TREE, self.commits[oid].tree))
                waiting += self.commits[oid].parents

    def is_whole(self, oid: str) -> bool:
        return self._is_whole.get(oid, False)

    def newest_root(self) -> str:
        """Return the newest root tree that can be read."""
        roots = (commit.tree for commit in self.commits.values())
        return next((tree for tree in roots if tree not in self.missing), EMPTY_TREE)

    def newest_folders(self) -> dict[str, str]:
        """Return the tip's sessions, as far as its folders can be read."""

        def below(path: str, tree: str) -> Iterator[tuple[str, str]]:
            with suppress(LibraryDamaged):
                for name, node in read_tree(self._objects, tree).items():
                    if node.kind == TREE and (path or name == SESSIONS):
                        inner = f"{path}/{name}".lstrip("/")
                        is_leaf = is_session_folder(inner)
                        yield from [(inner, node.oid)] if is_leaf else below(inner, node.oid)

        tip = self.commits.get(self.tip)
        return dict(below("", tip.tree)) if tip else {}

    def judge(self, verdict: Verdict) -> None:
        """Add all that is missing, and each breach of an invariant in the newest commit."""
        folders = self.newest_folders()
        verdict.commits, verdict.sessions = len(self.commits), len(folders)
        for oid, path in self.missing.items():
            if not is_session_folder("/".join(path.split("/")[:4])):
                verdict.problems.append(Finding("object", f"{oid} at {path or '/'} is lost."))
        for folder, states in self.hurt.items():
            when = "now" if folders.get(folder) in states else "in an earlier state only"
            detail = f"{folder} has missing or corrupt objects, {when}."
            verdict.problems.append(Finding("object", detail, (self.name_of(folder),)))
        verdict.problems += self._breaches(folders)

    def name_of(self, folder: str) -> str:
        with suppress(LibraryDamaged):
            for tree in [*filter(None, [self.sound.get(folder)]), *self.hurt.get(folder, ())]:
                return read_session(self._objects, tree, folder).name
        return f"{folder.split('/')[1]}:{folder.rpartition('/')[2]}"

    def _breaches(self, folders: dict[str, str]) -> Iterator[Finding]:
        root, erased = self.commits[self.tip].tree if self.commits else "", {}
        if self.is_whole(root):
            try:
                check_format(self._objects, root, "The newest commit")
                erased = read_markers(self._objects, root).tombstones
            except (NotALibrary, LibraryDamaged):
                yield Finding("tree", "The newest commit has no valid cly.json.")
        for folder, tree in folders.items():
            try:
                if key_of(folder) in erased:
                    raise LibraryDamaged(f"{folder} is there although it was erased.")
                if self.is_whole(tree):
                    check_session(self._objects, folder, tree, self._size)
            except LibraryDamaged as error:
                yield Finding("tree", error.message, (self.name_of(folder),))

    def _size(self, oid: str) -> int:
        return self._objects.describe(oid)[1]

    def _has(self, oid: str, path: str) -> bool:
        try:
            self._objects.describe(oid)
            if path == "(a commit)":
                read_commit(self._objects, oid)
        except LibraryDamaged:
            self.missing.setdefault(oid, path)
            return False
        return True

    def _visit(self, path: str, node: Node) -> bool:
        if node.oid not in self._is_whole:
            is_whole = path.count("/") < DEEPEST and self._has(node.oid, path)
            if is_whole and node.kind == TREE:
                is_whole = self._visit_entries(path, node.oid)
            self._is_whole[node.oid] = is_whole
        if node.kind == TREE and is_session_folder(path):
            if self._is_whole[node.oid]:
                self.sound.setdefault(path, node.oid)
            else:
                self.hurt.setdefault(path, set()).add(node.oid)
        return self._is_whole[node.oid]

    def _visit_entries(self, path: str, tree: str) -> bool:
        try:
            entries = read_tree(self._objects, tree)
        except LibraryDamaged:  # Its sound copy is hidden behind a corrupt one.
            self.missing.setdefault(tree, path)
            return False
        prefix = path and f"{path}/"
        results = [self._visit(prefix + name, node) for name, node in entries.items()]
        return all(results)
