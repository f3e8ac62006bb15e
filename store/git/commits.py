"""Read and write commits, and walk their history."""

import heapq
import re
import time
from collections.abc import Iterator
from typing import NamedTuple

from cly.store.errors import LibraryDamaged
from cly.store.git.objects import COMMIT, Readable, Writable

_AUTHOR = re.compile(r"(\S+) <cly@\1> ")


class Commit(NamedTuple):
    tree: str
    parents: tuple[str, ...]
    time: int
    message: str
    machine: str = ""  # the author; empty in merges, and in commits of format 1

    @property
    def subject(self) -> str:
        return self.message.partition("\n")[0]


def new_commit(tree: str, parent: str | None, message: str) -> Commit:
    """Return a commit that this machine makes now."""
    import socket

    machine = re.sub(r"[^\w.-]+", "-", socket.gethostname()).strip(".-")
    return Commit(tree, (parent,) if parent else (), int(time.time()), message, machine)


def write_commit(objects: Writable, commit: Commit) -> str:
    """Store a commit. Its id depends on the fields alone, so every device derives the same one."""
    committer, when = "cly <cly@localhost>", f"{commit.time} +0000"
    author = f"{commit.machine} <cly@{commit.machine}>" if commit.machine else committer
    lines = [f"tree {commit.tree}", *(f"parent {parent}" for parent in commit.parents)]
    lines += [f"author {author} {when}", f"committer {committer} {when}", "", commit.message]
    return objects.add(COMMIT, "\n".join(lines).encode())


def read_commit(objects: Readable, oid: str) -> Commit:
    header, _, message = objects.read(oid).decode(errors="replace").partition("\n\n")
    fields = [line.partition(" ")[::2] for line in header.split("\n")]
    try:
        named = dict(fields)
        parents = tuple(value for key, value in fields if key == "parent")
        when, author = int(named["committer"].split()[-2]), _AUTHOR.match(named.get("author", ""))
        return Commit(named["tree"], parents, when, message, author[1] if author else "")
    except (KeyError, IndexError, ValueError):
        raise LibraryDamaged(f"Object {oid} is not a commit.") from None


def walk_history(objects: Readable, head: str) -> Iterator[tuple[str, Commit]]:
    """Yield each ancestor once, the newest first."""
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
