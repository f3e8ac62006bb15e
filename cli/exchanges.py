"""Tell what happened with each remote and share, in words: for sync, gc, erase and redact."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from cly.cli.text import Line, count, labelled, local_time, size
from cly.store.errors import ClyError

if TYPE_CHECKING:
    from cly.store.shares.report import ShareReport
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


def describe_shares(reports: Sequence["ShareReport"], *, dry_run: bool = False) -> Iterator[Line]:
    for report in reports:
        steps = [
            ("pull", "pulled", report.pulled),
            ("remove", "removed", report.removed),
            ("push", "pushed", report.pushed),
            ("withdraw", "withdrew", report.withdrawn),
        ]
        done = ", ".join(
            f"{f'would {verb}' if dry_run else past} {count(number, 'session')}"
            for verb, past, number in steps
            if number
        )
        if done or not report.problems:
            yield f"{report.share}: {done or 'nothing new'}."
        for member, key in report.new_members.items():
            yield labelled("new member", "green", f"{member}, with the signing key {key}")
        for each in report.held_back:
            yield labelled("held back", "yellow", f"{each.session}: {each.cause}")
        if report.held_back:
            yield "`cly share allow ID` shares one all the same."
        for warning in report.warnings:
            yield labelled("warning", "yellow", f"{warning.error} {warning.hint}".strip())


def describe_all(
    remotes: Sequence["SyncReport"], shares: Sequence["ShareReport"], *, dry_run: bool = False
) -> Iterator[Line]:
    """Describe both kinds of place, and every problem but the first, which ends the command."""
    yield from describe_exchanges(remotes, dry_run=dry_run)
    yield from describe_shares(shares, dry_run=dry_run)
    problems = [(report, problem) for report in shares for problem in report.problems]
    for report, problem in problems[0 if first_failure(remotes) else 1 :]:
        yield labelled("error", "red", f"{report.share}: {problem.error} {problem.hint}".strip())


def first_failure(reports: Sequence["SyncReport | ShareReport"]) -> ClyError | None:
    for report in reports:
        for problem in report.problems:
            name = getattr(report, "remote", "NAME")
            hint = problem.hint.replace("--remote NAME", f"--remote {name}")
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
