"""Deciding what a push sends, which packs its head names, and which it then deletes.

One rule keeps devices that tidy at the same time from losing an object between them: a pack is
deleted only if all that is needed of it is in packs written later than it.
"""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum
from functools import cached_property

import msgspec

from cly.store.git.reach import added_objects, history
from cly.store.library import Library
from cly.store.sync.merged_heads import MergedHeads
from cly.store.sync.records import Head, PackIndex
from cly.store.sync.remote_files import RemoteFiles, Survey

PACK_BYTES = 16 << 20
_MOST_OF_A_SIZE = 48


class Tidying(IntEnum):
    ROUTINE = 0
    ERASURE = 1  # also what other devices' unfinished pushes left before an erasure
    COMPACTION = 2  # also small, loose and overlapping packs


class PushPlan(msgspec.Struct):
    keep: dict[str, int] = {}  # packs that the new head names, with their sizes
    send: set[str] = set()  # objects
    delete: set[str] = set()  # packs
    includes: tuple[str, ...] = ()
    base: str | None = None  # the newest commit that the remote has whole
    purges: bool = False  # some of `delete` may hold erased text
    is_needed: bool = False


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
        if own and is_settled and not (outdated or tidying or self._crowded(own.packs)):
            plan.keep, plan.base = own.packs, own.commit
        else:
            self._cover(plan, outdated, tidying)
        rewritten = {head.commit for head in self._merged if head not in self._current}
        plan.is_needed = not (
            own
            and is_settled
            and (own.packs.keys(), own.recipients) == (plan.keep.keys(), self._files.recipients)
            and rewritten.issubset(own.includes)
            and not plan.send
        )
        return plan

    def _cover(self, plan: PushPlan, outdated: set[str], tidying: Tidying) -> None:
        """Find each object that the commit reaches in a pack that stays, or else send it."""
        base, usable = self._base(), self._usable(tidying)
        plan.base = base.commit if base else None
        replaced = self._crowded(base.packs) if base else set()
        if tidying is Tidying.COMPACTION and self._may_repack:
            replaced = self._wasteful(usable)
        if tidying or outdated or not base:
            # Only an erasure or a salvage leaves objects that nothing reaches.
            dead = {n for n, index in usable.items() if not all(map(self._is_live, index.ids()))}
            usable = {name: index for name, index in usable.items() if name not in dead}
            dead &= self._named(self._merged)
            dead -= self._named(self._unmerged) if self._current else set()
            replaced, plan.purges = replaced | dead, plan.purges or bool(dead)
        if base and not (tidying or outdated or replaced):
            known = history(self._library.objects, [base.commit])
            new = {oid: c for oid, c in self._merged_heads.ancestors.items() if oid not in known}
            plan.keep, plan.send = dict(base.packs), set(added_objects(self._library.objects, new))
        else:
            plan.send = set(self._live)
        plan.delete |= replaced
        leaving, left_behind = self._ids(replaced), self._ids(outdated)
        for name, index in usable.items():
            found = set() if name in replaced else (index.ids() & plan.send) - leaving
            if index.facts.epoch != self._merged_heads.epoch:
                found -= left_behind
            if found:
                plan.keep[name] = index.facts.size
                plan.send -= found

    @cached_property
    def _live(self) -> dict[str, int]:
        return added_objects(self._library.objects, self._merged_heads.ancestors)

    def _is_live(self, oid: str) -> bool:
        return oid in self._live

    def _is_whole(self, head: Head) -> bool:
        return self._survey.is_whole(head) and self._files.damage.keys().isdisjoint(head.packs)

    def _base(self) -> Head | None:
        order = {oid: number for number, oid in enumerate(self._merged_heads.ancestors)}
        whole = [head for head in self._current if head.commit in order and self._is_whole(head)]
        return max(whole, key=lambda head: (order[head.commit], -len(head.packs)), default=None)

    def _usable(self, tidying: Tidying) -> dict[str, PackIndex]:
        """After an erasure, a pack that no head has named since may be on its way out."""
        names = [name for head in self._current or self._merged for name in head.packs]
        for name, (facts, _) in self._orphans.items():
            if facts.epoch == self._merged_heads.epoch and (
                facts.device == self._device or tidying
            ):
                names.append(name)
        indexes = self._files.indexes(n for n in dict.fromkeys(names) if n in self._survey.packs)
        return {
            name: index
            for name, index in indexes.items()
            if self._survey.packs[name] == index.facts.size and name not in self._files.damage
        }

    @cached_property
    def _orphans(self) -> dict[str, PackIndex]:
        """Packs that no head names: of a push that was cut short, or is under way."""
        if self._survey.unreadable.keys() - {self._files.head_key(self._device)}:
            return {}
        present = {*self._survey.packs, *self._survey.halves}
        return self._files.indexes(sorted(present - self._named(self._survey.heads.values())))

    def _outdated(self, tidying: Tidying) -> set[str]:
        """Packs from before an erasure that nothing has vouched for since."""
        present = {*self._survey.packs, *self._survey.halves}
        named = self._named(self._merged) & present
        outdated = named - (
            self._named(self._current) if self._current else set(self._usable(tidying))
        )
        for name, (facts, _) in self._orphans.items():
            may_judge = facts.device == self._device or tidying
            if may_judge and facts.epoch != self._merged_heads.epoch:
                outdated |= {name} if facts.epoch in self._merged_heads.epochs else set()
        return outdated if self._merged_heads.epoch else set()

    def _abandoned(self) -> set[str]:
        """Our own indexes whose pack never followed."""
        own = (name for name, index in self._orphans.items() if index.facts.device == self._device)
        return set(own) & self._survey.halves

    def _crowded(self, packs: dict[str, int]) -> set[str]:
        """Small packs are merged in two steps, so that each byte is sent few times."""
        for step, limit in enumerate([PACK_BYTES // 64, PACK_BYTES // 2], 1):
            small = {name for name, size in packs.items() if size < limit}
            if len(small) > _MOST_OF_A_SIZE * step and self._may_repack:
                return small
        return set()

    def _wasteful(self, usable: dict[str, PackIndex]) -> set[str]:
        ids = {name: index.ids() for name, index in usable.items()}
        ids = {name: each for name, each in ids.items() if all(map(self._is_live, each))}
        copies = Counter(oid for each in ids.values() for oid in each)
        wasteful = {
            name
            for name, each in ids.items()
            if not usable[name].facts.tight
            or usable[name].facts.recipients != self._files.recipients
            or any(copies[oid] > 1 for oid in each)
        }
        small = {name for name in ids if usable[name].facts.size < PACK_BYTES // 2}
        is_alone = len(small) == 1 and not wasteful and len(copies) == len(self._live)
        return wasteful if is_alone else wasteful | small

    def _ids(self, names: set[str]) -> set[str]:
        indexes = self._files.indexes(sorted(names)).values()
        return {oid for index in indexes for oid, _ in index.entries()}

    @staticmethod
    def _named(heads: Iterable[Head]) -> set[str]:
        return {name for head in heads for name in head.packs}
