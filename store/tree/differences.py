"""Find the sessions in which two commits' trees differ, without listing those that they share."""

from collections.abc import Iterable, Iterator

from cly.store.git.objects import EMPTY_TREE, TREE, Node, Readable, differing_entries
from cly.store.tree.folders import by_session, key_of, subfolders
from cly.store.tree.layout import SESSIONS

Sides = dict[str, str]  # the tree of each folder of one session

_WORTH_A_SEARCH = 20  # sessions. For more, it is quicker to list every month.


def differing_folders(objects: Readable, before: str, after: str) -> dict[str, tuple[str, str]]:
    """Return the old and the new tree of each session folder that differs, with "" for none."""

    def tree_of(node: Node | None) -> str:
        return node.oid if node and node.kind == TREE else ""

    def below(path: str, old: str, new: str) -> Iterator[tuple[str, tuple[str, str]]]:
        if old != new and path.count("/") == 3:
            yield path, (old, new)
        elif old != new:
            for name, was, now in differing_entries(objects, old or EMPTY_TREE, new or EMPTY_TREE):
                yield from below(f"{path}/{name}", tree_of(was), tree_of(now))

    old, new = (subfolders(objects, root).get(SESSIONS, "") for root in (before, after))
    return dict(below(SESSIONS, old, new))


def changed_folders(objects: Readable, before: str, after: str) -> dict[str, str]:
    """Return the session folders of root `after` that root `before` does not have just so."""
    return {at: new for at, (_, new) in differing_folders(objects, before, after).items() if new}


def differing_sessions(objects: Readable, one: str, other: str) -> Iterator[tuple[Sides, Sides]]:
    """Yield all the sides in each of two roots, for each session that is not the same in both."""
    folders = differing_folders(objects, one, other)
    old = sides_of(objects, one, map(key_of, folders))
    for key, changed in by_session({at: new for at, (_, new) in folders.items()}).items():
        now = {folder: tree for folder, tree in (old.get(key, {}) | changed).items() if tree}
        yield old.get(key, {}), now


def sides_of(objects: Readable, root: str, keys: Iterable[str]) -> dict[str, Sides]:
    """Return the sides of these sessions, in whichever months they lie."""
    wanted, found = set(keys), dict[str, str]()
    sessions = subfolders(objects, root).get(SESSIONS, EMPTY_TREE)
    for agent, months in subfolders(objects, sessions).items():
        names = [key.partition("/")[2].encode() for key in wanted if key.startswith(f"{agent}/")]
        for month, tree in subfolders(objects, months).items() if names else ():
            is_searched = len(names) <= _WORTH_A_SEARCH and tree != EMPTY_TREE
            if not is_searched or any(map(objects.read(tree).__contains__, names)):
                for name, oid in subfolders(objects, tree).items():
                    if f"{agent}/{name.partition('~')[0]}" in wanted:
                        found[f"{SESSIONS}/{agent}/{month}/{name}"] = oid
    return by_session(found)
