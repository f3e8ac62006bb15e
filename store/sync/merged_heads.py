"""Which of a remote's heads the library has already merged."""

from collections.abc import Iterable
from functools import cached_property

from cly.store.erasure.replaced import read_replaced
from cly.store.git.commits import Commit
from cly.store.git.reach import history
from cly.store.library import Library
from cly.store.sync.records import Head
from cly.store.tree.markers import epoch_of


class MergedHeads:
    """The library at one commit. History is read only if a head is in doubt."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.commit = library.head()

    @cached_property
    def ancestors(self) -> dict[str, Commit]:
        return history(self._library.objects, [self.commit])

    @cached_property
    def epoch(self) -> str:
        return (
            epoch_of(self._library.objects, self._library.tree(self.commit)) if self.commit else ""
        )

    @cached_property
    def epochs(self) -> set[str]:
        """Every epoch that the library has been through."""
        trees = {commit.tree for commit in self.ancestors.values()}
        return {"", *(epoch_of(self._library.objects, tree) for tree in trees)}

    @cached_property
    def _replaced(self) -> dict[str, str]:
        return read_replaced(self._library)

    def has(self, commit: str) -> bool:
        if commit == self.commit or commit in self.ancestors:
            return True
        return self._replaced.get(commit) in self.ancestors

    def unmerged(self, heads: Iterable[Head]) -> list[Head]:
        """In the order in which to merge them: first those that no other one includes."""
        remaining = sorted(heads, key=lambda head: (head.commit != self.commit, head.commit))
        merged: set[str] = set()
        while head := next(
            (h for h in remaining if h.commit in merged or self.has(h.commit)), None
        ):
            merged.update(head.includes)
            remaining.remove(head)
        included = [commit for head in remaining for commit in head.includes]
        return sorted(remaining, key=lambda head: (included.count(head.commit), -len(head.packs)))
