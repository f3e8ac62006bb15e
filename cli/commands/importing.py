"""Carry out `cly document import`."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli import options
from cly.cli.output import Reply
from cly.cli.text import Line, Styled, count, table
from cly.store.errors import ClyError
from cly.store.library import Library

if TYPE_CHECKING:
    from cly.ingest.importing.report import Report

_SHOWN_PROBLEMS = 20


def import_sessions(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE...", help="JSON, JSON Lines, a zip, a folder, or - for stdin."
        ),
    ],
    dry_run: options.DryRun = False,
) -> Reply:
    """Archive conversations from files: cly's own JSON, or a ChatGPT or claude.ai export.

    \b
    cly document import session.json
    cly document import ~/Downloads/chatgpt-export.zip --dry-run
    """
    from cly.ingest.importing.files import import_files

    with Library.open() as library:
        report = import_files(library, files, dry_run=dry_run)
    return Reply(report, _text(report), _failure(report))


def _failure(report: "Report") -> ClyError | None:
    if not report.problems:
        return None
    first, more = report.problems[0], len(report.problems) - 1
    rest = "The other conversations were read. " if report.sessions else ""
    return ClyError(
        f"{first}" + (f" (and {count(more, 'more problem')})." if more else "."),
        hint=f"{rest}Correct this and import again; docs/import.md describes the formats.",
        code=first.code,
    )


def _text(report: "Report") -> Iterator[Line]:
    statuses = Counter(session.status for session in report.sessions)
    detail = ", ".join(f"{number:,} {status}" for status, number in statuses.items())
    if report.imported:
        verb = "Would import" if report.dry_run else "Imported"
        yield f"{verb} {count(report.imported, 'session')} ({detail})."
    elif detail or not report.problems:
        yield f"Nothing new ({detail or 'no conversations found'})."
    if report.dry_run and report.sessions:
        rows = ([each.status, each.agent, each.session_id] for each in report.sessions)
        yield from table(["", "agent", "id"], rows)
    if passed := report.passed_over:
        yield f"Passed over {count(len(passed), 'file')} of account data without conversations."
    if counts := report.redactions:
        yield "Redacted: " + ", ".join(f"{counts[kind]} {kind}" for kind in sorted(counts))
    if report.quarantined:
        yield f"Quarantined: {count(report.quarantined, 'message')}"
    for problem in report.problems[1:_SHOWN_PROBLEMS]:
        yield [Styled("error: ", "red"), str(problem)]
    if len(report.problems) > _SHOWN_PROBLEMS:
        yield "--json lists every problem."
