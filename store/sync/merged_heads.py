"""Find which of a remote's heads the library has already merged."""

from collections.abc import Container, Iterable
from contextlib import suppress
from functools import cached_property

from cly.store.erasure.replaced import read_replaced
from cly.store.errors import LibraryDamaged
from cly.store.git.commits import Commit, read_commit
from cly.store.git.reach import history, is_ancestor
from cly.store.library import Library
from cly.store.sync.pool import is_loose
from cly.store.sync.records import Head
from cly.store.tree.markers import epoch_of


class MergedHeads:
    """This judges heads against one commit, reading history only as far back as they lie."""

    def __init__(self, library: Library) -> None:
        self._library = library
        self.commit = library.head()
        self._answers: dict[str, bool] = {}

    @cached_property
    def ancestors(self) -> dict[str, Commit]:
        return history(self._library.objects, [self.commit])

    @cached_property
    def epoch(self) -> str:
        return (
            epoch_of(self._library.objects, self._library.tree(self.commit)) if self.commit else ""
        )

    @cached_property
    def _epochs(self) -> set[str]:
        trees = {commit.tree for commit in self.ancestors.values()}
        return {"", *(epoch_of(self._library.objects, tree) for tree in trees)}

    @cached_property
    def _packed(self) -> Container[str]:
        return self._library.objects.packed_ids()

    @cached_property
    def _replaced(self) -> dict[str, str]:
        return read_replaced(self._library)

    def has_epoch(self, epoch: str) -> bool:
        """Tell whether the library is in this epoch, or has been through it."""
        return epoch == self.epoch or epoch in self._epochs

    def reaches(self, commit: str) -> bool:
        """Tell whether the library's history holds this very commit."""
        if commit not in self._answers:
            self._answers[commit] = self._is_ancestor(commit)
        return self._answers[commit]

    def in_history(self, commit: str) -> str | None:
        """Return the commit itself, or what a rewrite made of it, if the history holds that."""
        if self.reaches(commit):
            return commit
        rewritten = self._replaced.get(commit)
        return rewritten if rewritten and self.reaches(rewritten) else None

    def has(self, commit: str) -> bool:
        return self.in_history(commit) is not None

    def holds(self, oid: str) -> bool:
        """Tell whether the library stores an object, be it in its history or not."""
        return oid in self._packed or is_loose(self._library.objects, oid)

    def newest_first(self, heads: Iterable[Head]) -> list[Head]:
        """Order heads by their commits' times, with those that the library lacks at the end."""

        def newness(head: Head) -> tuple[bool, int]:
            with suppress(LibraryDamaged):
                if self.holds(head.commit):
                    time = read_commit(self._library.objects, head.commit).time
                    return head.commit == self.commit, time
            return False, 0

        return sorted(heads, key=newness, reverse=True)

    def _is_ancestor(self, commit: str) -> bool:
        if commit == self.commit:
            return True
        if not (self.commit and self.holds(commit)):
            return False
        with suppress(LibraryDamaged):  # A pull that was cut may have left it without its parents.
            return is_ancestor(self._library.objects, commit, self.commit)
        return commit in self.ancestors

    def unmerged(self, heads: Iterable[Head]) -> list[Head]:
        """Return the heads still to merge, first those that no other one includes."""
        # The newest are asked about first, since they vouch for heads that may lie years back.
        remaining = self.newest_first(heads)
        merged: set[str] = set()
        while head := next((h for h in remaining if h.commit in merged), None) or next(
            (h for h in remaining if self.has(h.commit)), None
        ):
            merged.update(head.includes)
            remaining.remove(head)
        remaining.sort(key=lambda head: head.commit)
        included = [commit for head in remaining for commit in head.includes]
        return sorted(remaining, key=lambda head: (included.count(head.commit), -len(head.packs)))
