"""Mend the library: first with what it still has, then from remotes, then from the sources."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path

from cly.store.caches.derived import is_derived
from cly.store.erasure.purge import DAMAGED, purge_if_owed, rebuild_caches
from cly.store.erasure.replaced import read_replaced
from cly.store.errors import ClyError, LibraryDamaged
from cly.store.git.batch import encode_entry
from cly.store.git.commits import read_commit
from cly.store.git.objects import BLOB, COMMIT, object_id
from cly.store.git.pack import remove_packs
from cly.store.git.repack import write_packs
from cly.store.git.repository import BRANCH, mark_unborn
from cly.store.git.rescue import rescue_entries
from cly.store.library import Library
from cly.store.remotes.settings import Remote
from cly.store.sync.report import Problem
from cly.store.sync.run import open_objects
from cly.store.system.files import make_private_folder, write_atomic
from cly.store.system.progress import Progress
from cly.store.upkeep.drop_lost import cut_out_damage
from cly.store.upkeep.findings import Repaired
from cly.store.upkeep.verify import Inspection
from cly.store.upkeep.walk import Walk

# Captures these agents' stores, or all of them, into an empty library.
Recapture = Callable[[Library, list[str]], object]


class _Both:
    """This reads the library's sound objects, and asks a helper for the rest."""

    def __init__(self, inspection: Inspection, give: Callable[[str], tuple[int, bytes]]) -> None:
        self._scan, self._give = inspection.scan, give
        self.taken: dict[str, None] = {}

    def describe(self, oid: str) -> tuple[int, int]:
        if oid in self._scan:
            return self._scan.describe(oid)
        kind, data = self._give(oid)
        self.taken[oid] = None
        return kind, len(data)

    def read(self, oid: str) -> bytes:
        return self._scan.read(oid) if oid in self._scan else self._give(oid)[1]


class Repair:
    """This is one repair of the library. The caller holds the sync lock."""

    def __init__(self, library: Library, progress: Progress) -> None:
        self._library, self._progress = library, progress
        self._actions: list[str] = []
        self._warnings: list[Problem] = []

    def run(self, remotes: Mapping[str, Remote], recapture: Recapture, *, drop: bool) -> Repaired:
        """Repair the library from its own packs, the remotes and the agents' stores.

        `drop` allows giving up what can be had from nowhere.
        """
        with self._library.lock():
            self._seen = Inspection(self._library, self._progress)
            before = self._seen.verdict
            if not before.problems:
                return Repaired(before, before)
            self._rescue_packs()
            self._find_branch()
            for name, remote in remotes.items():
                if self._seen.walk and self._seen.walk.missing:
                    self._take_from_remote(name, remote)
            if not self._is_sound():
                self._take_from_sources(recapture, drop)
            if self._is_sound():
                self._rebuild_caches()
                purge_if_owed(self._library)
            after = self._look_again().verdict
        return Repaired(before, after, self._actions, self._warnings)

    def _is_sound(self) -> bool:
        return all(finding.kind == "cache" for finding in self._seen.verdict.problems)

    def _look_again(self) -> Inspection:
        self._library.close()
        self._seen = Inspection(self._library, self._progress)
        return self._seen

    def _rescue_packs(self) -> None:
        """Copy what is sound out of damaged packs and of those that lost their index."""
        database, scan = self._library.objects, self._seen.scan
        stray = [p for p in database.pack_files() if p not in database.packs()]
        broken = [*scan.damaged, *(stray if not self._is_sound() else ())]
        if not broken:
            return

        def entries() -> Iterator[tuple[str, bytes]]:
            for pack in (path for path in broken if path.suffix == ".pack"):
                with suppress(LibraryDamaged, FileNotFoundError):
                    yield from ((oid, entry) for oid, entry in scan.sound_entries(pack) if entry)
                yield from ((oid, entry) for oid, entry in rescue_entries(pack) if oid not in scan)

        aside = self._library.git_folder / DAMAGED
        make_private_folder(aside)
        for path in broken:  # Copied first: the new pack may get the very same name.
            shutil.copyfile(path, aside / path.name)
        written = write_packs(database, entries())
        remove_packs(database, [p for p in broken if p.suffix == ".pack" and p not in written])
        for path in broken:
            if path.suffix != ".pack":
                os.unlink(path)
        self._actions.append(f"Kept what was sound, and moved the damaged files to {aside}.")
        self._look_again()

    def _find_branch(self) -> None:
        if not any(finding.kind == "branch" for finding in self._seen.verdict.problems):
            return
        head = self._best_commit(self._seen.remembered_head)
        ref = self._library.git_folder / BRANCH
        if head:
            write_atomic(ref, f"{head}\n".encode())
        else:
            mark_unborn(self._library.git_folder)
            ref.unlink(missing_ok=True)
        self._actions.append(f"Set the branch to {head or 'nothing'}.")
        self._look_again()

    def _best_commit(self, known: str | None = None) -> str | None:
        """Return the newest commit without a successor. The catalog's `known` one may be behind."""
        scan = self._seen.scan
        commits = {oid: read_commit(scan, oid) for oid in scan.of_kind(COMMIT)}
        successors = defaultdict[str, list[str]](list)
        for oid, commit in commits.items():
            for parent in commit.parents:
                successors[parent].append(oid)
        # Until an erasure is finished, the history from before it is here too.
        for old, new in read_replaced(self._library).items():
            if new in commits:
                successors[old].append(new)
        candidates = {known} if known else set(commits)
        waiting = list(candidates)
        while waiting:
            later = set(successors[waiting.pop()]) - candidates
            candidates |= later
            waiting += later
        tips = (oid for oid in candidates if oid in commits and not successors[oid])
        return max(tips, key=lambda oid: (commits[oid].time, oid), default=known)

    def _take_from_remote(self, name: str, remote: Remote) -> None:
        try:
            with open_objects(self._library, remote) as pool:
                self._take(pool.read_typed, f"the remote {name}")
        except ClyError as error:
            self._warnings.append(Problem.of(error))

    def _take_from_sources(self, recapture: Recapture, drop: bool) -> None:
        """Get missing objects back from the agents' stores, and cut out the rest where allowed.

        Pages depend on content alone, so a new capture gives the same objects again.
        """
        walk = self._seen.walk
        is_contained = walk and all(path.count("/") >= 3 for path in walk.missing.values())
        agents = {name.partition(":")[0] for name in self._seen.verdict.damaged_sessions}
        with closing(Library(self._library.objects.scratch() / "sources")) as fresh:
            recapture(fresh, sorted(agents) if is_contained else [])
            if walk and walk.missing and fresh.head():
                self._take(_Regrown(fresh, walk).give, "the agents' own stores")
            # A remote that did not answer may still have what is missing.
            if not self._is_sound() and (drop or not self._warnings):
                start = self._seen.head if walk and walk.commits else self._best_commit()
                self._actions += cut_out_damage(self._library, self._seen, start, fresh, drop=drop)
                self._look_again()

    def _take(self, give: Callable[[str], tuple[int, bytes]], where: str) -> None:
        assert self._seen.head
        both = _Both(self._seen, give)
        Walk(both, self._seen.head)
        if both.taken:
            entries = ((oid, encode_entry(*give(oid))) for oid in both.taken)
            write_packs(self._library.objects, entries)
            self._actions.append(f"Objects taken from {where}: {len(both.taken)}.")
            self._look_again()

    def _rebuild_caches(self) -> None:
        derived: Iterator[Path] = self._library.root.glob("sessions/*/*/*")
        for path in filter(is_derived, derived):
            path.unlink()
        rebuild_caches(self._library)
        self._actions.append("Rebuilt the caches and the derived files.")


class _Regrown:
    """This reads a new capture's objects, and regrows earlier pages from their first lines."""

    def __init__(self, fresh: Library, walk: Walk) -> None:
        self._fresh, self._earlier = fresh, dict[str, bytes]()
        for oid, path in walk.missing.items():
            page = (fresh.read(path) if path.count("/") > 4 else None) or b""
            ends = (at + 1 for at in range(len(page)) if page[at] == 10)
            if end := next((end for end in ends if object_id(BLOB, page[:end]) == oid), None):
                self._earlier[oid] = page[:end]

    def give(self, oid: str) -> tuple[int, bytes]:
        if oid in self._earlier:
            return BLOB, self._earlier[oid]
        return self._fresh.objects.read_typed(oid)
