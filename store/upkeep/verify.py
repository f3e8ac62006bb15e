"""Check the library: every object, the invariants of docs/format.md, and the caches."""

from msgspec.structs import replace

from cly.store.caches.last_written import has_fallen_off, note_written
from cly.store.erasure.purge import purge_if_owed
from cly.store.erasure.states import Scrubber
from cly.store.erasure.strays import find_strays, merge_strays, missing_from
from cly.store.errors import LibraryDamaged
from cly.store.git.objects import COMMIT
from cly.store.library import Library
from cly.store.system.progress import Progress
from cly.store.upkeep.caches import check_caches, remembered
from cly.store.upkeep.dropped import find_dropped, put_back
from cly.store.upkeep.findings import Finding, Verdict
from cly.store.upkeep.scan import Scan
from cly.store.upkeep.walk import Walk


class Inspection:
    """This is one look at the library's health, which takes no lock and changes nothing."""

    def __init__(self, library: Library, progress: Progress) -> None:
        self.verdict = Verdict()
        self.remembered_head, self.remembered = remembered(library)
        self.head = self._read_head(library)
        self.scan = Scan(library.objects, progress)
        self.verdict.objects = len(self.scan)
        self.verdict.problems += self.scan.damaged.values()
        self.walk = Walk(self.scan, self.head) if self.head else None
        if self.walk:
            self.walk.judge(self.verdict)
        self._name_the_unreachable()
        self.verdict.problems += check_caches(library, self.scan)

    def with_losses(self, library: Library) -> Verdict:
        """Return the verdict, with all that the library holds and its newest state lacks."""
        problems = list(self.verdict.problems)
        if self.head and self.walk and all(each.kind == "cache" for each in problems):
            commits = self.scan.of_kind(COMMIT)
            for stray in find_strays(library, self.scan, commits, self.walk.commits):
                if (names := missing_from(self.scan, self.head, stray)) is not None:
                    detail = f"Commit {stray} is off the branch, which lacks some of its content."
                    problems.append(Finding("stray", detail, tuple(names)))
            for copy in find_dropped(self.scan, self.walk):
                detail = f"The newest state has lost text or a redaction of {copy.folder}."
                problems.append(Finding("dropped", detail, (copy.name,)))
        return replace(self.verdict, problems=problems)

    def _read_head(self, library: Library) -> str | None:
        try:
            head = library.head()
        except LibraryDamaged as error:
            self.verdict.problems.append(Finding("branch", error.message))
            return None
        if not head and self.remembered_head:
            self.verdict.problems.append(Finding("branch", "The branch `main` is gone."))
        return head

    def _name_the_unreachable(self) -> None:
        """Report the sessions that can no longer be reached.

        Where a commit or a folder is lost, only the catalog knows which sessions were in it.
        """
        if any(finding.kind in ("object", "branch") for finding in self.verdict.problems):
            found = self.walk.newest_folders() if self.walk else {}
            names = sorted(entry.name for entry in self.remembered if entry.folder not in found)
            if names:
                detail = f"Sessions that can no longer be reached: {len(names)}."
                self.verdict.problems.append(Finding("object", detail, tuple(names)))


def verify(library: Library, progress: Progress) -> Verdict:
    """Check the library, and return the verdict.

    What looks like damage may be another command at work, so a second look holds the lock.
    """
    seen = Inspection(library, progress)
    verdict = seen.with_losses(library)
    if seen.head and not verdict.problems and has_fallen_off(library.objects, seen.head):
        note_written(library.objects, seen.head)  # The branch has lost nothing by that.
    if verdict.problems:
        try:
            with library.lock():
                return Inspection(library, progress).with_losses(library)
        except OSError:
            pass  # A library that cannot be written has no other writer.
    return verdict


def recover_losses(library: Library, scrubber: Scrubber, progress: Progress) -> list[str]:
    """Bring back what `with_losses` finds in an undamaged library, and say what was done."""
    actions = []
    with library.lock():
        seen = Inspection(library, progress)
        if dropped := find_dropped(seen.scan, seen.walk) if seen.walk else []:
            put_back(library, dropped)
            actions.append(f"Copies brought back from the history: {len(dropped)}.")
        if merged := merge_strays(library, scrubber):
            actions.append(f"Commits merged from off the branch: {merged}.")
        purge_if_owed(library)
    return actions
