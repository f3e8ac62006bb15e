"""Commits, and walking their history."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from cly.store.errors import LibraryDamaged
from cly.store.git.objects import COMMIT, Readable, Writable


class Commit(NamedTuple):
    tree: str
    parents: tuple[str, ...]
    time: int
    message: str

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def write_commit(objects: Writable, commit: Commit) -> str:
    """The id depends on the four fields alone, so every device derives the same one."""
    signature = f"cly <cly@localhost> {commit.time} +0000"
    lines = [f"tree {commit.tree}", *(f"parent {parent}" for parent in commit.parents)]
    lines += [f"author {signature}", f"committer {signature}", "", commit.message]
    return objects.add(COMMIT, "\n".join(lines).encode())


def read_commit(objects: Readable, oid: str) -> Commit:
    header, _, message = objects.read(oid).decode(errors="replace").partition("\n\n")
    fields = [line.partition(" ")[::2] for line in header.split("\n")]
    try:
        named = dict(fields)
        parents = tuple(value for key, value in fields if key == "parent")
        return Commit(named["tree"], parents, int(named["committer"].split()[-2]), message)
    except (KeyError, IndexError, ValueError):
        raise LibraryDamaged(f"Object {oid} is not a commit.") from None


def walk_history(objects: Readable, head: str) -> Iterator[tuple[str, Commit]]:
    """Each ancestor once, the newest first."""
    queue = [(0, 0, head, read_commit(objects, head))]
    seen = {head}
    while queue:
        _, _, oid, commit = heapq.heappop(queue)
        yield oid, commit
        for parent in commit.parents:
            if parent not in seen:
                seen.add(parent)
                older = read_commit(objects, parent)
                heapq.heappush(queue, (-older.time, len(seen), parent, older))
