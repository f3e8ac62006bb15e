"""Read one source into a session's tree. This runs in a worker, and moves no ref."""

import errno
import os
import socket
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from msgspec.structs import replace

from cly.ingest.agents.registry import reader_for
from cly.ingest.pipeline import chunks
from cly.ingest.pipeline.compose import ProseWriter
from cly.ingest.pipeline.jobs import Cursor, Extracted, FileCursor, Job, Outcome, Workplace
from cly.ingest.pipeline.named_secrets import NamedSecrets
from cly.ingest.pipeline.projects import best_project
from cly.ingest.pipeline.unknown_records import WatchedParser
from cly.ingest.reader import Parser, SourceFile
from cly.ingest.redaction.named_values import NamedValues
from cly.ingest.scan import Problem, cause_of
from cly.store.config.locations import home
from cly.store.errors import ClyError, LibraryDamaged, is_disk_full
from cly.store.git.batch import Batch
from cly.store.git.database import Database
from cly.store.git.objects import EMPTY_TREE
from cly.store.model import Entry, NativeFile, Origin
from cly.store.system.encoding import reporting_guesses
from cly.store.system.text import well_formed
from cly.store.tree.pages import NATIVE_PAGE_BYTES, PageWriter, list_pages, write_pages
from cly.store.tree.sessions import copies_in, native_trees, read_native, write_session

_PROBLEMS_PER_SESSION = 20
_KEPT_HEAP_BYTES = 8 << 20


def extract_all(workplace: Workplace, jobs: Sequence[Job]) -> list[Outcome]:
    _keep_heap()
    database = Database(workplace.git_folder)
    try:
        return [_extract(workplace, database, job) for job in jobs]
    finally:
        database.close()


@cache
def _keep_heap() -> None:
    """Free one large block, which makes glibc keep, and not map anew, the memory of every chunk."""
    bytes(_KEPT_HEAP_BYTES)


def _extract(workplace: Workplace, database: Database, job: Job) -> Outcome:
    batch = Batch(workplace.scratch, database, tight=workplace.tight)
    try:
        named = NamedValues()
        extraction = _Extraction(workplace, job, batch, named)
        guesses: set[str] = set()
        with reporting_guesses(lambda _, guess: guesses.add(guess)):
            extracted = extraction.run()
            if extraction.missed_secrets:
                batch.discard()
                batch = Batch(workplace.scratch, database, tight=workplace.tight)
                extraction = _Extraction(workplace, replace(job, cursor=Cursor()), batch, named)
                extracted = extraction.run()
        batch.detach()
        warnings = [
            Problem(job.agent, job.source.path, guess, code="encoding-guessed") for guess in guesses
        ]
        return Outcome(extraction.problems, extracted, warnings=warnings + extraction.warnings)
    except Exception as error:
        batch.discard()
        if _is_our_failure(error):
            raise
        # Whatever one source does to its reader must not cost the other sources.
        code = error.code if isinstance(error, ClyError) and error.code != "failed" else None
        cause = workplace.redactor.text(well_formed(cause_of(error)))
        path = getattr(error, "filename", None) or job.source.path
        return Outcome([Problem(job.agent, str(path), cause, code=code or "source-unreadable")])


def _is_our_failure(error: Exception) -> bool:
    """Return whether the library could not be read or written, whatever the source holds."""
    is_too_large = isinstance(error, OSError) and error.errno == errno.EFBIG
    return is_disk_full(error) or is_too_large or isinstance(error, LibraryDamaged)


class _Extraction:
    def __init__(self, workplace: Workplace, job: Job, batch: Batch, named: NamedValues) -> None:
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.missed_secrets = False
        self._secrets = NamedSecrets(workplace.redactor, named)
        self._workplace, self._job, self._batch = workplace, job, batch
        self._reader = reader_for(job.agent)
        self._origin = Origin(
            *map(well_formed, (socket.gethostname(), sys.platform, home(), job.source.store))
        )
        self._base = self._find_base()
        self._prior = self._base or next(
            iter(sorted(job.copies, key=lambda copy: copy.session.origin != self._origin)), None
        )
        self._old_trees = native_trees(batch, self._base) if self._base else {}
        # The archive may hold a longer or more redacted version of a file than its source gave.
        self._old = {
            name: place
            for name, place in (job.cursor.files if self._base else {}).items()
            if workplace.prose_only or place.tree == self._old_trees.get(name)
        }
        self._prose = ProseWriter(batch, workplace.redactor)
        self._cursor = Cursor(reader_version=self._reader.version, prose_only=workplace.prose_only)
        self._cursor.rules = workplace.redactor.fingerprint
        self._trees: dict[str, str] = {}
        self._new_redactions = Counter[str]()
        self._is_cut_short = False

    def run(self) -> Extracted:
        files = self._reader.files(self._job.source, self._archived)
        self._secrets.recall(files, self._old)
        parser, continues = self._read_parsed([file for file in files if file.parsed])
        if not self._workplace.prose_only:
            for file in files:
                if not file.parsed:
                    self._read_side_file(file)
        self.missed_secrets = self._secrets.were_missed(files, self._cursor.files)
        entry = self._write(files, parser)
        cursor = replace(self._cursor, revision=entry.revision, stamp=self._job.source.stamp)
        base = self._base.tree if continues and self._base else None
        redactions = dict(self._new_redactions)
        return Extracted(entry, self._batch, cursor, base, redactions, self._is_cut_short)

    def _find_base(self) -> Entry | None:
        cursor = self._job.cursor
        fits = cursor.reader_version == self._reader.version
        if not fits or cursor.prose_only != self._workplace.prose_only:
            return None
        return next((copy for copy in self._job.copies if copy.tree == cursor.base), None)

    def _read_parsed(self, files: list[SourceFile]) -> tuple[Parser, bool]:
        """Read the files that give the session's prose.

        Reading can go on from a checkpoint where settled files are followed by one log.

        What comes after that log is small, such as a title, and is read anew each time.
        """
        log_at = next((at for at, file in enumerate(files) if not file.settled), len(files))
        has_log = log_at < len(files) and chunks.is_log(files[log_at])
        continues = has_log and self._can_continue(files[:log_at], files[log_at])
        parser = WatchedParser(self._reader.parser(self._job.cursor.parser if continues else None))
        if continues and self._base:
            self._prose.resume(self._base.revision, self._job.cursor.prose_state)
        for at, file in enumerate(files):
            if continues and at < log_at:
                self._keep(file)
            elif has_log and at == log_at:
                # A part of a session would lose against a copy that is already archived.
                may_stop = continues or not self._job.copies
                self._read(file, parser, continues, self._workplace.budget if may_stop else None)
                self._cursor.parser = parser.checkpoint()
                self._cursor.prose_state = self._prose.checkpoint()
            else:
                self._read(file, parser)
        self._prose.add(parser.finish())
        self.warnings = parser.warnings(self._job.agent, self._job.source.path)
        return parser, continues

    def _can_continue(self, settled: list[SourceFile], log: SourceFile) -> bool:
        cursor = self._job.cursor
        # A parser may know a repeated message by its text, which depends on the rules.
        if cursor.parser is None or not cursor.prose_state or cursor.rules != self._cursor.rules:
            return False
        is_known = all(file.name in self._old for file in (*settled, log))
        if not is_known or not all(
            chunks.is_unchanged(f, self._old[f.name].position) for f in settled
        ):
            return False
        return chunks.only_grew(log, self._old[log.name].position)

    def _read_side_file(self, file: SourceFile) -> None:
        old = self._old.get(file.name)
        try:
            if old and chunks.is_unchanged(file, old.position):
                self._keep(file)
            else:
                self._read(file, None, bool(old and chunks.only_grew(file, old.position)))
        except (OSError, ClyError) as error:
            if _is_our_failure(error) or getattr(error, "code", "") == "redaction-failed":
                raise
            if not isinstance(error, FileNotFoundError):
                self._complain(file, None, cause_of(error))

    def _keep(self, file: SourceFile) -> None:
        self._cursor.files[file.name] = self._old[file.name]
        if not self._workplace.prose_only:
            self._trees[file.name] = self._old_trees.get(file.name, EMPTY_TREE)

    def _read(
        self,
        file: SourceFile,
        parser: Parser | None,
        continues: bool = False,
        budget: int | None = None,
    ) -> None:
        old = self._old[file.name] if continues else FileCursor()
        state = replace(old)
        pages = None if self._workplace.prose_only else PageWriter(self._batch, NATIVE_PAGE_BYTES)
        if pages and continues:
            pages.resume(list_pages(self._batch, self._old_trees[file.name]), old.mark)

        def unreadable(line: int, cause: str) -> None:
            state.unreadable_lines += 1
            self._complain(file, line, cause)

        too_long = f"longer than {chunks.LONGEST_LINE // 10**6} MB, and not archived"
        reading = chunks.Chunks(file, old.position, lambda at: unreadable(at, too_long), budget)
        found = dict[str, int]()
        for raw in reading:
            chunk = self._secrets.redact(file, raw, reading.offset, state, found)
            del raw
            state.size += len(chunk)
            if pages:
                pages.write(chunk)
            if parser:
                self._prose.add(
                    parser.feed(
                        file.name, chunk, lambda at, why: unreadable(reading.line + at, why)
                    )
                )
            del chunk
        state.position = reading.position
        state.redactions = _total([old.redactions, found])
        self._new_redactions.update(found)
        self._is_cut_short |= reading.is_cut_short
        if pages:
            state.mark = pages.mark()
            state.tree = self._trees[file.name] = write_pages(self._batch, {"": pages.close()})
        self._cursor.files[file.name] = state

    def _write(self, files: Sequence[SourceFile], parser: Parser) -> Entry:
        revision = self._prose.close()
        session = self._prose.describe(self._job.agent, self._job.source.session_id, parser.facts)
        native = self._native_files(files)
        read = self._cursor.files.values()
        earlier = self._prior.session.project if self._prior else None
        session = replace(
            session,
            project=best_project(session, earlier, self._workplace),
            origin=self._origin,
            native=native,
            reader_version=self._reader.version,
            redactions=_total([session.redactions, *(file.redactions for file in read)]),
            unreadable_lines=sum(file.unreadable_lines for file in read),
            generation=self._base.session.generation if self._base else 0,
        )
        trees = {file.name: self._trees[file.name] for file in native}
        return write_session(self._batch, session, revision, trees)

    def _native_files(self, files: Sequence[SourceFile]) -> tuple[NativeFile, ...]:
        """Return what was read. Admission adds what only an archived copy has."""
        paths = {file.name: file.path for file in self._prior.session.native} if self._prior else {}
        read = (
            NativeFile(
                file.name,
                self._cursor.files[file.name].size,
                self._relative(file.path) or paths.get(file.name),
                file.parsed,
            )
            for file in files
            if file.name in self._trees
        )
        return tuple(sorted(read, key=lambda file: "" if file.parsed else file.name))

    def _relative(self, path: str | None) -> str | None:
        store = self._job.source.store
        store = (os.path.dirname(store) if path == store else store).rstrip(os.sep) + os.sep
        if not path or not path.startswith(store):
            return None
        return well_formed(path.removeprefix(store).replace(os.sep, "/"))

    def _archived(self, session_id: str, name: str) -> Iterator[bytes] | None:
        for copy in copies_in(self._batch, self._workplace.root, self._job.agent, session_id):
            if any(file.name == name for file in copy.session.native):
                return read_native(self._batch, copy, name)
        return None

    def _complain(self, file: SourceFile, line: int | None, cause: str) -> None:
        if len(self.problems) < _PROBLEMS_PER_SESSION:
            path = file.path or self._job.source.path
            code = "line-unreadable" if line else "source-unreadable"
            self.problems.append(Problem(self._job.agent, path, cause, line, code))


def _total(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    return dict(sum(map(Counter, filter(None, counts)), Counter[str]()))
