"""Cut a long history into pushes that a git host accepts."""

from collections.abc import Collection, Iterator, Mapping

from cly.store.git.commits import Commit
from cly.store.remotes.git import host
from cly.store.remotes.git.program import Git


def push_size(git: Git, tips: Collection[str], known: Collection[str]) -> int:
    """Return about how many bytes a push of `tips` sends to a host that has `known`."""
    names = "".join([*(f"{tip}\n" for tip in tips), *(f"^{oid}\n" for oid in known)])
    words = ("rev-list", "--objects", "--disk-usage", "--stdin")
    return int(git.output(*words, source=names.encode()))


def early_steps(git: Git, new: Mapping[str, Commit], known: Collection[str]) -> Iterator[set[str]]:
    """Yield the tips of each push that must go before the last one. No commit is divided.

    `new` has each commit after its parents.
    """
    order = list(new)

    def tips(end: int) -> set[str]:
        return set(order[:end]).difference(*(new[oid].parents for oid in order[:end]))

    def ends(start: int, end: int) -> Iterator[int]:
        if end - start < 2 or push_size(git, tips(end), {*known, *tips(start)}) <= host.STEP_BYTES:
            yield end
        else:
            middle = (start + end) // 2
            yield from ends(start, middle)
            yield from ends(middle, end)

    return (tips(end) for end in ends(0, len(order)) if end < len(order))
