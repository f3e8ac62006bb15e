"""Run a capture and tell of it. This imports no typer, which a plain `cly document` skips."""

from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain

from cly.cli.interaction import progress_bar
from cly.cli.output import Reply, tell
from cly.cli.text import Line, count, labelled, one_line, short_path, table
from cly.ingest.capture import Report, Request, capture
from cly.ingest.scan import UNKNOWN_DATA
from cly.store.errors import ClyError
from cly.store.library import Library
from cly.store.outcomes import record_outcome, recording_failure
from cly.store.system.progress import Progress

_SHOWN_WARNINGS = 5
_UNREAD = ("needs-export", UNKNOWN_DATA)


def capture_reply(request: Request) -> Reply:
    with Library.open() as library, progress_bar("Capturing") as progress:
        library.on_wait = lambda: tell("Waiting for another cly command to finish writing.")
        is_first = not library.head()
        report = recorded_capture(library, request, progress)
    welcome = _welcome(library) if is_first and report.commits else ()
    return Reply(report, chain(_text(report), welcome), incomplete(report))


def recorded_capture(library: Library, request: Request, progress: Progress) -> Report:
    """Capture, and note for `cly status` how it ended unless only a part was asked for."""
    if request.dry_run or request.sources or request.since:
        return capture(library, request, progress)
    with recording_failure("capture") if not request.agents else nullcontext():
        report = capture(library, request, progress)
    failure = incomplete(report)
    unread = (str(each) for each in report.warnings if each.code in _UNREAD)
    record_outcome("capture", failure.message if failure else None, notes=unread)
    return report


def _welcome(library: Library) -> Iterator[Line]:
    yield f"Your library is {short_path(str(library.root))}, a git repository."
    yield "Next: `cly setup` keeps it current and backs it up; `cly search WORDS` finds things."


def incomplete(report: Report) -> ClyError | None:
    if not report.problems:
        return None
    first, more = report.problems[0], len(report.problems) - 1
    code = first.code if first.code in ("redaction-failed", "no-sessions") else "capture-incomplete"
    return ClyError(
        f"{first}" + (f" (and {count(more, 'more problem')})" if more else ""),
        hint="Everything else was captured." if report.sessions or report.unchanged else "",
        code=code,
    )


def _text(report: Report) -> Iterator[Line]:
    if not any(store.exists for store in report.stores):
        yield from _nowhere(report)
    else:
        yield _summary(report)
    if report.imported:
        yield f"Imported {count(report.imported, 'session')} of the original cly."
    if report.dry_run and report.sessions:
        rows = [[s.status, s.agent, s.session_id, one_line(s.title, 60)] for s in report.sessions]
        yield from table(["", "agent", "id", "title"], rows)
    for label, counts in (
        ("Redacted", report.redactions),
        ("Unknown records, kept", report.unknown_records),
    ):
        if counts:
            yield f"{label}: " + ", ".join(f"{counts[kind]} {kind}" for kind in sorted(counts))
    for warning in report.warnings[:_SHOWN_WARNINGS]:
        yield labelled("note", "yellow", warning)
    if len(report.warnings) > _SHOWN_WARNINGS:
        yield f"…and {len(report.warnings) - _SHOWN_WARNINGS} more notes; --json has them all."
    for problem in report.problems if len(report.problems) > 1 else ():
        yield labelled("error", "red", problem)


def _summary(report: Report) -> str:
    statuses = Counter(session.status for session in report.sessions)
    statuses.update(unchanged=report.unchanged, skipped=report.skipped)
    detail = ", ".join(f"{number:,} {status}" for status, number in statuses.items() if number)
    if not report.sessions:
        return f"Nothing new ({detail or 'no sessions found'})."
    verb = "Would capture" if report.dry_run else "Captured"
    return f"{verb} {count(len(report.sessions), 'session')} ({detail})."


def _nowhere(report: Report) -> Iterator[Line]:
    yield "No agent store was found. cly looked in:"
    yield from table(["agent", "store"], ([s.agent, short_path(s.path)] for s in report.stores))
    yield ""
    yield "Name another place with --source. To try cly on the samples in its checkout:"
    yield "  CLY_LIBRARY_HOME=/tmp/cly-demo cly document --source tests/samples/claude/home"
    yield "  CLY_LIBRARY_HOME=/tmp/cly-demo cly search pool"
