"""Merge every head of a remote that can be merged, and say why another cannot."""

from contextlib import closing

from cly.store.erasure.purge import INCOMING, purge_if_owed
from cly.store.erasure.states import Scrubber
from cly.store.errors import ClyError, LibraryDamaged
from cly.store.library import Library
from cly.store.sync.admission import admit
from cly.store.sync.merged_heads import MergedHeads
from cly.store.sync.pool import PackPool, Pool, Unavailable
from cly.store.sync.records import Head, RemoteDamaged, leading
from cly.store.sync.remote_files import RemoteFiles, Survey
from cly.store.sync.report import SyncReport
from cly.store.system.progress import Progress
from cly.store.tree.manifest import NotALibrary

_MOST_FALLBACKS = 50


class Pull:
    def __init__(
        self, library: Library, remote_files: RemoteFiles, survey: Survey, report: SyncReport
    ) -> None:
        self._library, self._files, self._survey, self._report = (
            library,
            remote_files,
            survey,
            report,
        )
        self._wanted = self._unmerged()

    def foresee(self) -> None:
        """Fill in the report from the packs' indexes alone."""
        self._report.merged_devices = [head.device for head in self._wanted]
        packs = self._needed_packs(self._pool())
        self._report.received_bytes = sum(self._survey.packs[name] for name in packs)

    def run(self, scrubber: Scrubber, progress: Progress) -> list[ClyError]:
        """Return what kept heads from being merged. Downloads hold no lock on the library."""
        failures: dict[str, ClyError] = {}
        if not self._wanted:
            return []
        with closing(self._pool()) as pool:
            pool.fetch(self._needed_packs(pool), progress)
            tried: set[str] = set()
            while head := next((h for h in self._wanted if h.commit not in tried), None):
                tried.add(head.commit)
                if failure := self._merge(pool, head, scrubber):
                    failures[head.commit] = failure
                self._wanted = self._unmerged()
            self._report.received_bytes += pool.received_bytes
            pool.clear()
        purge_if_owed(self._library)
        return [failures[head.commit] for head in self._wanted if head.commit in failures]

    def _pool(self) -> PackPool:
        folder = self._library.git_folder / INCOMING
        return PackPool(self._files, self._survey, self._library.objects, folder)

    def _unmerged(self) -> list[Head]:
        return MergedHeads(self._library).unmerged(self._survey.heads.values())

    def _needed_packs(self, pool: PackPool) -> list[str]:
        """Pass over the packs of merged heads unread. The pool finds what that would miss."""
        merged = (head for head in self._survey.heads.values() if head not in self._wanted)
        held = {name for head in merged for name in head.packs}
        named = (name for head in leading(self._wanted) for name in head.packs)
        return pool.lacking(name for name in named if name not in held)

    def _merge(self, pool: Pool, head: Head, scrubber: Scrubber) -> ClyError | None:
        failure = self._admit(pool, head.commit, scrubber)
        if not failure:
            self._report.merged_devices.append(head.device)
            return None
        if not isinstance(failure, Unavailable):
            return RemoteDamaged(
                f"The history of device {head.device} in {self._files.url} was refused. "
                + failure.message.replace(" from the library", "")
            )
        # The device may be lost, and the rest never come: take its last sync that is whole.
        for commit in self._earlier_commits(head):
            if MergedHeads(self._library).has(commit) or not self._admit(pool, commit, scrubber):
                break
        return next(iter(self._files.damage.values()), None) or ClyError(
            f"Files of device {head.device} are missing from {self._files.url}.",
            hint="Sync again when they have arrived, or when that device has synced. "
            f"If it is lost: cly verify --remote {self._report.remote} --repair",
            code="remote-incomplete",
        )

    def _admit(self, pool: Pool, commit: str, scrubber: Scrubber) -> ClyError | None:
        try:
            admit(self._library, pool, commit, scrubber, self._report)
        except (LibraryDamaged, NotALibrary) as error:
            if pool.local_damage or MergedHeads(self._library).has(commit):  # It is not theirs.
                raise
            return error
        return None

    def _earlier_commits(self, head: Head) -> list[str]:
        indexes = self._files.indexes(name for name in head.packs if name in self._survey.packs)
        commits = [i.facts.commit for i in indexes.values() if i.facts.epoch == head.epoch]
        earlier = [commit for commit in dict.fromkeys(reversed(commits)) if commit != head.commit]
        return earlier[:_MOST_FALLBACKS]
