"""Decide what a push sends, which packs its head names, and which it then deletes.

One rule keeps devices that tidy at the same time from losing an object between them: a pack is
deleted only if all that is needed of it is in packs written later than it.
"""

from collections import Counter
from collections.abc import Container, Iterable
from enum import IntEnum
from functools import cached_property
from itertools import accumulate, pairwise

import msgspec

from cly.store.git.reach import added_objects, commits_since
from cly.store.library import Library
from cly.store.sync import packs
from cly.store.sync.merged_heads import MergedHeads
from cly.store.sync.records import Head, PackIndex
from cly.store.sync.remote_files import RemoteFiles, Survey

_MOST_OF_A_SIZE = 16
_WORTH_A_SEARCH = 100  # objects. Fewer are sent without reading every index of the remote.


class Tidying(IntEnum):
    ROUTINE = 0
    ERASURE = 1  # also what other devices' unfinished pushes left before an erasure
    COMPACTION = 2  # also small, loose and overlapping packs


class PushPlan(msgspec.Struct):
    keep: dict[str, int] = {}  # packs that the new head names, with their sizes
    small: dict[str, int] = {}  # those of them that are yet to be merged, as `Head.small`
    send: dict[str, int] = {}  # objects with their kinds, in the order of history
    repack: list[str] = []  # objects of small packs that are merged
    rank: int = 0  # of the new packs
    delete: set[str] = set()  # packs
    includes: tuple[str, ...] = ()
    base: str | None = None  # the newest commit that the remote has whole
    purges: bool = False  # some of `delete` may hold erased text
    is_needed: bool = False


def is_small(expanded: int) -> bool:
    """Tell whether a pack of this size before zstd is to be merged with others."""
    return expanded < packs.PACK_BYTES // 2


def _kind_of(index: PackIndex) -> tuple[int, str, tuple[str, ...]]:
    """Return what two packs must share for one to stand in for the other."""
    return index.facts.format, index.facts.epoch, index.facts.recipients


class Planner:
    def __init__(
        self,
        library: Library,
        merged_heads: MergedHeads,
        remote_files: RemoteFiles,
        survey: Survey,
        device: str,
    ) -> None:
        self._library, self._merged_heads, self._files, self._survey = (
            library,
            merged_heads,
            remote_files,
            survey,
        )
        self._device = device
        self._unmerged = merged_heads.unmerged(survey.heads.values())
        self._merged = [head for head in survey.heads.values() if head not in self._unmerged]
        self._current = [head for head in self._merged if head.epoch == merged_heads.epoch]
        # Packing anew would take the older history away from a recipient that this device lacks.
        self._may_repack = survey.recipients().issubset(remote_files.recipients)

    def plan(self, tidying: Tidying) -> PushPlan:
        if self._merged_heads.epoch and not self._current:
            tidying = max(tidying, Tidying.ERASURE)
        own = self._survey.heads.get(self._files.head_key(self._device))
        outdated = self._outdated(tidying)
        plan = PushPlan(delete=outdated | self._abandoned(), purges=bool(outdated))
        plan.includes = tuple(sorted({h.commit for h in self._merged if h is not own}))
        is_settled = own and own.commit == self._merged_heads.commit and self._is_whole(own)
        base = own if is_settled else self._base()
        plan.base = base.commit if base else None
        if tidying or outdated or not base:
            self._cover(plan, outdated, tidying)
        else:
            plan.keep, plan.small = dict(base.packs), self._small_of(base)
            if not is_settled:
                self._extend(plan, base)
        leaving = self._files.indexes(sorted(plan.delete)).values()
        plan.rank = max((index.facts.rank + 1 for index in leaving), default=0)
        rewritten = {head.commit for head in self._merged if head not in self._current}
        plan.is_needed = not (
            own
            and is_settled
            and (own.packs.keys(), own.recipients) == (plan.keep.keys(), self._files.recipients)
            and rewritten.issubset(own.includes)
            and not plan.send
        )
        return plan

    def _extend(self, plan: PushPlan, base: Head) -> None:
        """Add what is new since `base`, and one step of upkeep, without reading older history."""
        objects = self._library.objects
        new = commits_since(objects, self._merged_heads.commit or base.commit, base.commit)
        plan.send = added_objects(objects, new)
        others = self._usable(Tidying.ROUTINE, but=base.packs)
        for name, index in others.items():
            if not plan.send.keys().isdisjoint(index.ids()):
                self._keep(plan, name, index, index.ids())
        if len(plan.send) > _WORTH_A_SEARCH:  # A fork has the pages of its parent.
            for name, index in self._files.indexes(base.packs).items():
                self._keep(plan, name, index, index.ids())
        self._settle_leftovers(plan, others)
        if new and self._may_repack:  # Not on a device that only follows, or both would merge.
            self._merge_small_packs(plan)

    def _settle_leftovers(self, plan: PushPlan, usable: dict[str, PackIndex]) -> None:
        """Delete our own unnamed packs if later ones hold all of them, or else name them again.

        They stay behind when a sync is cut before it deletes, or two devices merge at once.
        Named again, they lose their duplicates when they are merged.
        """
        for name in sorted(usable.keys() & self._orphans.keys() - plan.keep.keys()):
            index = usable[name]
            if index.facts.format == 1:  # It has no rank that tells which pack is the later.
                continue
            needed = index.ids()
            for other, later in self._files.indexes(plan.keep).items():
                is_later = (later.facts.rank, other) > (index.facts.rank, name)
                if is_later and _kind_of(later) == _kind_of(index):
                    needed -= later.ids()
            if not needed:
                plan.delete.add(name)
            elif all(map(self._merged_heads.holds, needed)):
                self._keep(plan, name, index, needed)

    def _merge_small_packs(self, plan: PushPlan) -> None:
        """Replace some small packs by one. There are two sizes, so that a byte is seldom sent."""
        for least, limit in pairwise([0, packs.PACK_BYTES // 32, packs.PACK_BYTES // 2]):
            small = {name: size for name, size in plan.small.items() if least <= size < limit}
            if len(small) >= _MOST_OF_A_SIZE or sum(small.values()) >= packs.PACK_BYTES:
                totals = zip(small, accumulate(small.values()), strict=True)
                self._merge(plan, [name for name, total in totals if total <= packs.PACK_BYTES])
                return

    def _merge(self, plan: PushPlan, names: list[str]) -> None:
        repack: dict[str, None] = {}
        plan.small = {name: size for name, size in plan.small.items() if name not in names}
        for name, index in self._files.indexes(names).items():
            ids = dict.fromkeys(oid for oid, _ in index.entries())
            # One that holds what the library lacks waits for `cly gc`.
            if all(map(self._merged_heads.holds, ids)):
                repack |= ids
                del plan.keep[name]
                plan.delete.add(name)
        plan.repack = [oid for oid in repack if oid not in plan.send]

    def _cover(self, plan: PushPlan, outdated: set[str], tidying: Tidying) -> None:
        """Find each object that the commit reaches in a pack that stays, or else send it."""
        usable, replaced = self._usable(tidying), set[str]()
        if tidying is Tidying.COMPACTION and self._may_repack:
            replaced = self._wasteful(usable)
        # Only an erasure or a salvage leaves objects that nothing reaches.
        dead = {n for n, index in usable.items() if not all(map(self._is_live, index.ids()))}
        usable = {name: index for name, index in usable.items() if name not in dead}
        dead &= self._named(self._merged)
        dead -= self._named(self._unmerged) if self._current else set()
        replaced, plan.purges = replaced | dead, plan.purges or bool(dead)
        plan.send = dict(self._live)
        plan.delete |= replaced
        leaving, left_behind = self._ids(replaced), self._ids(outdated)
        for name, index in usable.items():
            found = set() if name in replaced else (plan.send.keys() & index.ids()) - leaving
            if index.facts.epoch != self._merged_heads.epoch:
                found -= left_behind
            if found:
                self._keep(plan, name, index, found)

    @staticmethod
    def _keep(plan: PushPlan, name: str, index: PackIndex, found: set[str]) -> None:
        """Name a pack in the new head, so that the objects `found` there need not be sent."""
        if name not in plan.keep and is_small(expanded := index.expanded):
            plan.small[name] = expanded
        plan.keep[name] = index.facts.size
        for oid in found:
            plan.send.pop(oid, None)

    @staticmethod
    def _small_of(head: Head) -> dict[str, int]:
        """Return a head's small packs. In format 1, an older cly does not list them."""
        sizes = head.packs if head.format == 1 else head.small
        return {name: size for name, size in sizes.items() if name in head.packs and is_small(size)}

    @cached_property
    def _live(self) -> dict[str, int]:
        return added_objects(self._library.objects, self._merged_heads.ancestors)

    def _is_live(self, oid: str) -> bool:
        return oid in self._live

    def _is_whole(self, head: Head) -> bool:
        return self._survey.is_whole(head) and self._files.damage.keys().isdisjoint(head.packs)

    def _base(self) -> Head | None:
        """Return the newest head that is whole and in our history, to which a push can add."""
        whole = sorted(filter(self._is_whole, self._current), key=lambda head: len(head.packs))
        included = {c for head in whole for c in head.includes if c != head.commit}
        heads = sorted(self._merged_heads.newest_first(whole), key=lambda h: h.commit in included)
        return next((head for head in heads if self._merged_heads.reaches(head.commit)), None)

    def _usable(self, tidying: Tidying, but: Container[str] = ()) -> dict[str, PackIndex]:
        """Return the packs to rely on. One that no head names since an erasure may be going."""
        names = [name for head in self._current or self._merged for name in head.packs]
        for name, (facts, _) in self._orphans.items():
            if facts.epoch == self._merged_heads.epoch and (
                facts.device == self._device or tidying
            ):
                names.append(name)
        present = (n for n in dict.fromkeys(names) if n in self._survey.packs and n not in but)
        indexes = self._files.indexes(present)
        return {
            name: index
            for name, index in indexes.items()
            if self._survey.packs[name] == index.facts.size and name not in self._files.damage
        }

    @cached_property
    def _orphans(self) -> dict[str, PackIndex]:
        """Return the packs that no head names: of a push that was cut short, or is under way."""
        if self._survey.unreadable.keys() - {self._files.head_key(self._device)}:
            return {}
        present = {*self._survey.packs, *self._survey.halves}
        return self._files.indexes(sorted(present - self._named(self._survey.heads.values())))

    def _outdated(self, tidying: Tidying) -> set[str]:
        """Return the packs from before an erasure that nothing has vouched for since."""
        present = {*self._survey.packs, *self._survey.halves}
        named = self._named(self._merged) & present
        outdated = named - (
            self._named(self._current) if self._current else set(self._usable(tidying))
        )
        for name, (facts, _) in self._orphans.items():
            may_judge = facts.device == self._device or tidying
            if may_judge and facts.epoch != self._merged_heads.epoch:
                outdated |= {name} if self._merged_heads.has_epoch(facts.epoch) else set()
        return outdated if self._merged_heads.epoch else set()

    def _abandoned(self) -> set[str]:
        """Return our own indexes whose pack never followed."""
        own = (name for name, index in self._orphans.items() if index.facts.device == self._device)
        return set(own) & self._survey.halves

    def _wasteful(self, usable: dict[str, PackIndex]) -> set[str]:
        ids = {name: index.ids() for name, index in usable.items()}
        ids = {name: each for name, each in ids.items() if all(map(self._is_live, each))}
        copies = Counter(oid for each in ids.values() for oid in each)
        wasteful = {
            name
            for name, each in ids.items()
            if not usable[name].facts.tight
            or usable[name].facts.format < self._survey.format
            or usable[name].facts.recipients != self._files.recipients
            or any(copies[oid] > 1 for oid in each)
        }
        small = {name for name in ids if is_small(usable[name].expanded)}
        is_alone = len(small) == 1 and not wasteful and len(copies) == len(self._live)
        return wasteful if is_alone else wasteful | small

    def _ids(self, names: set[str]) -> set[str]:
        indexes = self._files.indexes(sorted(names)).values()
        return {oid for index in indexes for oid, _ in index.entries()}

    @staticmethod
    def _named(heads: Iterable[Head]) -> set[str]:
        return {name for head in heads for name in head.packs}
