"""What happened with each remote, in words: for sync, gc, erase and redact."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cly.cli.text import Line, count, labelled, local_time, size
from cly.store.errors import ClyError

if TYPE_CHECKING:
    from cly.store.sync.report import SyncReport


def describe_exchanges(reports: Sequence["SyncReport"], *, dry_run: bool = False) -> Iterator[Line]:
    for report in reports:
        if (done := _done(report, dry_run)) or not report.problems:
            yield f"{report.remote}: {done or 'nothing new'}."
        for name in report.diverged:
            yield labelled("diverged", "yellow", f"both sides are kept; the second is {name}")
        for name in report.restored:
            yield labelled("restored", "green", f"another device brought {name} back")
        yield from _erased(report)
        for warning in report.warnings:
            yield labelled("warning", "yellow", f"{warning.error} {warning.hint}".strip())
    problems = [(report, problem) for report in reports for problem in report.problems]
    for report, problem in problems[1:]:
        yield labelled("error", "red", f"{report.remote}: {problem.error}")


def first_failure(reports: Sequence["SyncReport"]) -> ClyError | None:
    for report in reports:
        for problem in report.problems:
            hint = problem.hint.replace("--remote NAME", f"--remote {report.remote}")
            return ClyError(problem.error, hint=hint, code=problem.code)
    return None


def _done(report: "SyncReport", dry_run: bool) -> str:
    pulled = count(report.pulled, "session")
    if dry_run:
        pulled = f"the changes of {count(len(report.merged_devices), 'device')}"
    steps = [
        (report.merged_devices, "pull", "pulled", f"{pulled} ({size(report.received_bytes)})"),
        (
            report.sent_bytes,
            "push",
            "pushed",
            f"{count(report.pushed, 'session')} ({size(report.sent_bytes)})",
        ),
        (report.deleted_packs, "delete", "deleted", count(report.deleted_packs, "old pack")),
    ]
    return ", ".join(
        f"{f'would {verb}' if dry_run else past} {what}" for due, verb, past, what in steps if due
    )


def _erased(report: "SyncReport") -> Iterator[Line]:
    for held in report.erased:
        kept = f"; a copy is held until {local_time(held.until)}" if held.until > held.since else ""
        yield labelled(held.reason, "yellow", f"{held.name}, by another device{kept}")
    if any(held.until > held.since for held in report.erased):
        yield "Bring one back with `cly erase --undo ID`, or drop them now with `cly erase --held`."
    if any(held.reason == "redacted" for held in report.erased):
        yield "Give this machine the same [redaction] patterns, or a capture here may undo that."
