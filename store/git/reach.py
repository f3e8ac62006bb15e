"""Which commits and objects a commit reaches."""

from collections.abc import Container, Iterable, Mapping
from functools import lru_cache, partial

from cly.store.errors import LibraryDamaged
from cly.store.git.commits import Commit, read_commit
from cly.store.git.objects import COMMIT, EMPTY_TREE, TREE, Readable, read_tree

DEEPEST = 32


def history(
    objects: Readable, tips: Iterable[str | None], known: Container[str] = ()
) -> dict[str, Commit]:
    """The tips and their ancestors, each after its parents, stopping at `known` commits."""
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


def added_objects(objects: Readable, commits: Mapping[str, Commit]) -> dict[str, int]:
    """The kind of each object that these commits hold and their parents do not.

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
    """The kind of a tree and of each object below it."""
    found = added_objects(objects, {"": Commit(tree, (), 0, "")})
    del found[""]
    return found
