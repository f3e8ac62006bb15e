"""List the session folders of a commit's tree, without reading any session."""

from collections.abc import Iterator, Mapping

from cly.store.git.objects import TREE, Readable, read_tree
from cly.store.tree.layout import SESSIONS


def subfolders(objects: Readable, tree: str) -> dict[str, str]:
    return {name: node.oid for name, node in read_tree(objects, tree).items() if node.kind == TREE}


def session_folders(objects: Readable, root: str) -> dict[str, str]:
    """Return the tree of each `sessions/AGENT/MONTH/ID[~SIDE]`."""

    def below(path: str, tree: str, depth: int) -> Iterator[tuple[str, str]]:
        for name, oid in subfolders(objects, tree).items():
            yield from (
                below(f"{path}/{name}", oid, depth - 1) if depth else [(f"{path}/{name}", oid)]
            )

    sessions = subfolders(objects, root).get(SESSIONS)
    return dict(below(SESSIONS, sessions, 2)) if sessions else {}


def key_of(folder: str) -> str:
    """Return a folder's `AGENT/ID` in safe names.

    It is the same for every side of a session, in whatever month.
    """
    _, agent, _, name = folder.split("/")
    return f"{agent}/{name.partition('~')[0]}"


def by_session(folders: Mapping[str, str]) -> dict[str, dict[str, str]]:
    grouped: dict[str, dict[str, str]] = {}
    for folder, tree in folders.items():
        grouped.setdefault(key_of(folder), {})[folder] = tree
    return grouped
