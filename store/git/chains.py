"""Choose the base against which each earlier state of a page or a tree becomes a delta."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from cly.store.git.batch import LONGEST_CHAIN
from cly.store.git.commits import read_commit
from cly.store.git.objects import COMMIT, EMPTY_TREE, TREE, Readable, differing_entries

_DEEPEST_FOLDER = 32


class Link(NamedTuple):
    """This is a proposal to store one object as a delta against another."""

    oid: str
    base: str
    quoted: bool = False  # The base has the same text inside JSON strings.


class Chains:
    """This holds the deltas of one pack.

    It admits no link that would close a loop or make a read slow.
    """

    def __init__(self, bases: Mapping[str, str]) -> None:
        self._bases = dict(bases)
        self._heights: dict[str, int] = {}  # the longest chain that ends in each whole object
        for oid in bases:
            root, depth = self._root(oid)
            self._heights[root] = max(self._heights.get(root, 0), depth)

    def admit(self, link: Link) -> bool:
        root, depth = self._root(link.base)
        height = depth + 1 + self._heights.get(link.oid, 0)
        if link.oid in self._bases or root == link.oid or height > LONGEST_CHAIN:
            return False
        self._bases[link.oid] = link.base
        self._heights[root] = max(self._heights.get(root, 0), height)
        return True

    def _root(self, oid: str) -> tuple[str, int]:
        depth = 0
        while oid in self._bases and depth <= LONGEST_CHAIN:
            oid, depth = self._bases[oid], depth + 1
        return oid, depth


def states_by_path(objects: Readable, kinds: Mapping[str, int]) -> dict[str, list[str]]:
    """Return the states that each path has had among some packed objects, the newest first.

    `kinds` gives the type of each object's entry. A tree that is a delta is not opened, because
    the merge that made it one has dealt with its content. So the work follows what is new.
    """
    states: dict[str, list[str]] = defaultdict(list)
    seen: set[str] = set()
    trees = _Recent(objects)

    def visit(path: str, oid: str) -> None:
        if oid in seen or oid not in kinds:
            return
        seen.add(oid)
        later = states[path][-1] if states[path] else None
        states[path].append(oid)
        if kinds[oid] == TREE and path.count("/") < _DEEPEST_FOLDER:
            known = later if later and kinds[later] == TREE else EMPTY_TREE
            for name, _, node in differing_entries(trees, known, oid):
                if node:
                    visit(f"{path}{name}/" if node.kind == TREE else path + name, node.oid)

    for tree in _roots(objects, [oid for oid, kind in kinds.items() if kind == COMMIT]):
        visit("", tree)
    return states


def later_states(states: Iterable[list[str]]) -> Iterator[Link]:
    """Link each state to a later one, so that the newest stays whole and is quick to read.

    The state N steps back leans on the one that N gives without its lowest binary digit. A chain
    thus grows with the logarithm of the number of states, and most bases are near.
    """
    for oids in states:
        for number in range(1, len(oids)):
            yield Link(oids[number], oids[number & (number - 1)])


def _roots(objects: Readable, oids: list[str]) -> list[str]:
    """Return the trees of the commits, the newest first, also where they share a second."""
    commits = {}
    for oid in oids:
        commit = read_commit(objects, oid)
        commits[oid] = commit._replace(message="")
    children = {parent: oid for oid, commit in commits.items() for parent in commit.parents}
    later_ones: dict[str, int] = {}
    for oid in commits:
        line = []
        while oid in children and oid not in later_ones:
            line.append(oid)
            oid = children[oid]
        start = later_ones.setdefault(oid, 0) + 1
        later_ones |= {each: number for number, each in enumerate(reversed(line), start)}
    ordered = sorted(commits, key=lambda oid: (-commits[oid].time, later_ones[oid]))
    return [commits[oid].tree for oid in ordered]


class _Recent:
    """This is a reader of objects that keeps the last ones, since each tree is compared twice."""

    def __init__(self, objects: Readable) -> None:
        self._read = lru_cache(64)(objects.read)

    def read(self, oid: str) -> bytes:
        return self._read(oid)
