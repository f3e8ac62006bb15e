"""Read changed sources into the library, in steps of bounded size, each with its own commit."""

from collections import Counter, deque
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec

from cly.ingest.pipeline.admission import Verdict, judge
from cly.ingest.pipeline.exclusions import Exclusions
from cly.ingest.pipeline.jobs import Cursor, Extracted, Job, Outcome, Workplace
from cly.ingest.pipeline.report import Captured, Report, Request
from cly.ingest.pipeline.survey import ChangedSource, source_key
from cly.ingest.pipeline.workers import run_jobs
from cly.ingest.redaction import Redactor
from cly.ingest.scan import Problem, needs_export
from cly.store.caches.cursors import CursorRow
from cly.store.git.objects import Readable
from cly.store.git.trial import Trial
from cly.store.library import Library
from cly.store.model import Entry, Session
from cly.store.system.progress import Progress
from cly.store.transaction import Transaction
from cly.store.tree.comparison import Comparison
from cly.store.tree.hiding import hide
from cly.store.tree.layout import tombstone_path

STEP_BYTES = 1_000_000_000
_STEP_SESSIONS = 4_000  # Each takes about 15 KB of memory until the commit.
_TIGHT_BYTES = 2_000_000


def archive(
    library: Library,
    request: Request,
    changed: list[ChangedSource],
    report: Report,
    progress: Progress,
) -> None:
    archiver = _Archiver(library, request, changed, report, progress)
    with ExitStack() as stack:
        if request.dry_run:
            from tempfile import TemporaryDirectory

            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="cly-")))
        else:
            stack.enter_context(library.lock(request.wait))
            scratch = library.objects.scratch()
        while archiver.waiting:
            archiver.step(scratch)
    others = [s for s in report.sessions if (s.agent, s.session_id) not in archiver.captured]
    report.sessions = [*others, *archiver.captured.values()]


class _Archiver:
    def __init__(
        self,
        library: Library,
        request: Request,
        changed: list[ChangedSource],
        report: Report,
        progress: Progress,
    ) -> None:
        self.waiting = deque((agent, source) for agent, source, _ in changed)
        self.captured: dict[tuple[str, str], Captured] = {}
        self._library, self._request, self._report = library, request, report
        self._stamps = {source_key(agent, source): stamp for agent, source, stamp in changed}
        self._redactor = Redactor.configured()
        self._exclusions = Exclusions.configured()
        self._progress = progress
        self._done, self._total = 0, sum(source.size for _, source, _ in changed)
        self._transaction: Transaction | None = None  # None in a dry run

    def step(self, scratch: Path) -> None:
        library, request = self._library, self._request
        with ExitStack() as stack:
            if not request.dry_run:
                self._transaction = stack.enter_context(library.transaction())
            jobs = self._next_jobs()
            workplace = Workplace(
                library.git_folder,
                library.tree(),
                scratch,
                self._redactor,
                request.prose_only,
                tight=sum(job.size for job in jobs) < _TIGHT_BYTES,
                budget=None if request.dry_run else STEP_BYTES,
            )
            outcomes = stack.enter_context(closing(run_jobs(workplace, jobs)))
            for job, outcome in outcomes:
                self._take(job, outcome)
            if self._transaction:
                commit = self._transaction.commit("Capture")
                self._report.commits += [commit] if commit else []

    def _next_jobs(self) -> list[Job]:
        jobs: list[Job] = []
        size, cursors = 0, self._library.catalog.cursors
        while self.waiting and size < STEP_BYTES and len(jobs) < _STEP_SESSIONS:
            agent, source = self.waiting.popleft()
            cursor = Cursor.decode(cursors.state(source_key(agent, source)))
            job = Job(agent, source, cursor, self._copies(agent, source.session_id))
            if self._is_erased(agent, source.session_id):
                self._report.skipped += 1
                self._remember(job, Cursor())
            else:
                jobs.append(job)
                size += job.size
        return jobs

    def _take(self, job: Job, outcome: Outcome) -> None:
        extracted = outcome.extracted
        is_cut_short = bool(extracted and extracted.is_cut_short)
        self._done += 0 if is_cut_short else job.source.size
        self._progress(self._done, self._total)
        if not extracted:
            self._report.problems += outcome.problems
            return
        try:
            session = extracted.entry.session
            is_early = (session.updated or "9") < (self._request.since or "") and not is_cut_short
            if is_early or self._is_unwanted(session):
                self._report.skipped += 1
                if not is_early:
                    self._remember(job, Cursor())
                return
            self._report.problems += outcome.problems
            self._report.warnings += outcome.warnings
            # A file that could not be opened is tried, and reported, at every capture.
            is_read = not is_cut_short and all(problem.line for problem in outcome.problems)
            self._admit(job, extracted, is_read)
        finally:
            extracted.batch.discard()

    def _admit(self, job: Job, extracted: Extracted, is_read: bool) -> None:
        transaction = self._transaction
        extracted.batch.base = transaction.objects if transaction else self._library.objects
        copies = self._copies(job.agent, job.source.session_id)
        verdict = judge(extracted, copies, job.cursor)
        if verdict.entry and _hides_more(extracted.batch, verdict.entry, copies):
            cause = "has a secret that an earlier capture kept; run `cly redact --rewrite`"
            self._report.warnings.append(
                Problem(job.agent, job.source.path, cause, code="secret-in-history")
            )
            if transaction:  # Most captures have no reader, so `cly status` says it too.
                self._library.secret_mark.touch(0o600)
        if verdict.entry and transaction:
            transaction.objects.adopt(extracted.batch)
            if not transaction.put_session(verdict.entry, replaces=verdict.replaces):
                verdict = Verdict()
        passive = Cursor(extracted.cursor.revision, extracted.cursor.stamp)
        cursor = msgspec.structs.replace(extracted.cursor, base=verdict.base)
        self._remember(job, cursor if verdict.base else passive, is_read=is_read)
        if extracted.is_cut_short and verdict.base:
            self.waiting.append((job.agent, job.source))
        if not verdict.entry:
            self._report.unchanged += 1
            return
        self._tell(job, extracted, verdict.entry, is_new=not copies)

    def _tell(self, job: Job, extracted: Extracted, entry: Entry, *, is_new: bool) -> None:
        report, session = self._report, entry.session
        if extracted.redactions:
            report.redactions = dict(Counter(report.redactions) + Counter(extracted.redactions))
        if session.unknown_records:
            before = next((c.session for c in job.copies if c.tree == extracted.continues), None)
            fresh = Counter(session.unknown_records) - Counter(
                before.unknown_records if before else {}
            )
            report.unknown_records = dict(Counter(report.unknown_records) + fresh)
        if not session.message_count and not session.subagent_of:
            report.warnings.append(_without_prose(job, session))
        key = (session.agent, session.session_id)
        earlier = self.captured.get(key)
        status = earlier.status if earlier else "new" if is_new else "updated"
        captured = Captured(*key, status, session.title, session.message_count, entry.revision)
        self.captured[key] = captured

    def _is_unwanted(self, session: Session) -> bool:
        if self._exclusions.has_place_of(session):
            return True
        if self._exclusions.directories and not session.directory and not session.message_count:
            return True  # Records that come before any directory is named can hold a prompt.
        if parent := session.subagent_of:
            where = (session.agent, parent)
            is_gone = self._is_erased(*where) or self._exclusions.has_session(*where)
            return is_gone or any(self._holds(copy, session) for copy in self._copies(*where))
        return not session.message_count and not any(file.size for file in session.native)

    def _holds(self, parent: Entry, subagent: Session) -> bool:
        """Tell whether the parent's archived copy holds a subagent.

        It does not if the subagent began after the parent's last capture.
        """
        names = (file.name for file in parent.session.native)
        return self._request.prose_only or any(subagent.session_id in name for name in names)

    def _copies(self, agent: str, session_id: str) -> list[Entry]:
        return (self._transaction or self._library.catalog).copies(agent, session_id)

    def _is_erased(self, agent: str, session_id: str) -> bool:
        if self._transaction:
            return self._transaction.is_erased(agent, session_id)
        return self._library.read(tombstone_path(agent, session_id)) is not None

    def _remember(self, job: Job, cursor: Cursor, *, is_read: bool = True) -> None:
        if self._transaction:
            key, state = source_key(job.agent, job.source), msgspec.msgpack.encode(cursor)
            stamp = self._stamps[key] if is_read else ""
            row = CursorRow(key, job.agent, job.source.session_id, stamp, state)
            self._transaction.set_cursor(row)


def _hides_more(objects: Readable, new: Entry, copies: list[Entry]) -> bool:
    """Return whether a new state has a marker where an archived copy has the text."""
    if not new.session.redactions:
        return False
    comparison = Comparison(Trial(objects))
    return any(hide(comparison, copy, new) is not copy for copy in copies)


def _without_prose(job: Job, session: Session) -> Problem:
    if session.unknown_records:
        why = "is archived, but its records are of a kind that cly does not know"
        return needs_export(job.agent, job.source.path, why)
    cause = "has no prose, so it is archived but not listed"
    return Problem(job.agent, job.source.path, cause, code="no-prose")
