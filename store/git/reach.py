"""Find which commits and objects a commit reaches."""

import heapq
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache, partial

from cly.store.errors import LibraryDamaged
from cly.store.git.commits import Commit, read_commit
from cly.store.git.objects import COMMIT, EMPTY_TREE, TREE, Readable, read_tree

DEEPEST = 32


def history(
    objects: Readable, tips: Iterable[str | None], known: Container[str] = ()
) -> dict[str, Commit]:
    """Return the tips and their ancestors, each after its parents, up to `known` commits."""
    ordered: dict[str, Commit] = {}
    stack: list[tuple[str, Commit | None]] = [(tip, None) for tip in tips if tip]
    while stack:
        oid, commit = stack.pop()
        if commit:
            ordered[oid] = commit
        elif oid not in ordered and oid not in known:
            commit = read_commit(objects, oid)
            stack += [(oid, commit), *((parent, None) for parent in commit.parents)]
    return ordered


def commits_since(objects: Readable, tip: str, *bases: str | None) -> dict[str, Commit]:
    """Return the commits that `tip` reaches and no base does, each after its parents.

    The histories are walked newest first until they meet, so the cost follows the difference.
    Where a clock was wrong, the result may hold some commits of a base too. It never lacks one.
    """
    if not any(bases):
        return history(objects, [tip])
    commits: dict[str, Commit] = {}
    old, waiting, queue = set[str](), set[str](), list[tuple[int, bool, str]]()

    def reach(oid: str, *, is_old: bool) -> None:
        if oid in old or (oid in commits and not is_old):
            return
        commits[oid] = commits.get(oid) or read_commit(objects, oid)
        (old if is_old else waiting).add(oid)
        heapq.heappush(queue, (-commits[oid].time, not is_old, oid))

    for base in filter(None, bases):
        reach(base, is_old=True)
    reach(tip, is_old=False)
    while waiting:
        oid = heapq.heappop(queue)[2]
        waiting.discard(oid)
        for parent in commits[oid].parents:
            reach(parent, is_old=oid in old)
            if parent in old:
                waiting.discard(parent)
    return history(objects, [tip], old)


def is_ancestor(objects: Readable, commit: str, tip: str) -> bool:
    """Tell whether `tip` is or descends from `commit`. The answer depends on no clock."""
    later = commits_since(objects, tip, commit).values()
    return commit == tip or any(commit in each.parents for each in later)


def added_objects(objects: Readable, commits: Mapping[str, Commit]) -> dict[str, int]:
    """Return the kind of each object that these commits hold and their parents do not.

    Of a whole history, that is all that it reaches. No blob is read.
    """
    found: dict[str, int] = {}
    entries_of = lru_cache(64)(partial(read_tree, objects))

    def add(oid: str, kind: int, before: list[str], depth: int) -> None:
        if depth > DEEPEST or found.get(oid, kind) != kind:
            raise LibraryDamaged(f"Object {oid} is not what its tree says, or lies too deep.")
        if oid in found or oid in before or oid == EMPTY_TREE:
            return
        found[oid] = kind
        if kind == TREE:
            earlier = [entries_of(tree) for tree in before]
            for name, node in entries_of(oid).items():
                olds = [entries[name] for entries in earlier if name in entries]
                if node not in olds:
                    add(node.oid, node.kind, [o.oid for o in olds if o.kind == TREE], depth + 1)

    for oid, commit in commits.items():
        add(oid, COMMIT, [], 0)
        parents = (commits.get(each) or read_commit(objects, each) for each in commit.parents)
        add(commit.tree, TREE, [parent.tree for parent in parents], 0)
    return found


def reachable(objects: Readable, tip: str | None) -> dict[str, int]:
    return added_objects(objects, history(objects, [tip]))


def tree_objects(objects: Readable, tree: str) -> dict[str, int]:
    """Return the kind of a tree and of each object below it."""
    found = added_objects(objects, {"": Commit(tree, (), 0, "")})
    del found[""]
    return found
