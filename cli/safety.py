"""Run `cly status`. This imports no typer, which a plain `cly status` skips."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import asdict

from cly.cli.findings import finding_lines
from cly.cli.output import Reply
from cly.cli.text import Line, Styled, count
from cly.publish.pending import pending_counts, uses_notes
from cly.restore.doctor.finding import Finding, Status, run_checks
from cly.restore.doctor.safety import Facts, safety_checks
from cly.store.errors import ClyError
from cly.store.library import Library


def status_reply(*, contact_remotes: bool = False) -> Reply:
    facts = Facts()
    with Library.open() as library:
        checks = dict(safety_checks(library, facts))
        checks["notes"] = partial(_notes, library)
        if contact_remotes:
            checks["remotes"] = partial(_contact_remotes, library)
        findings = run_checks(checks)
    text: list[Line] = [*finding_lines(findings)]
    payload = {"library": library.root, **asdict(facts), "findings": findings}
    if amiss := sum(finding.status != "ok" for finding in findings):
        message = f"{count(amiss, 'thing')} need{'s' * (amiss == 1)} your attention."
        return Reply(payload, text, ClyError(message, code="needs-attention"))
    return Reply(payload, [*text, Styled("Your history is safe.", "green")])


def _notes(library: Library) -> Iterator[Finding]:
    if uses_notes(library):
        yield Finding("notes", "ok", f"Pending: {pending_counts(library)}.")


def _contact_remotes(library: Library) -> Iterator[Finding]:
    from cly.ingest.pipeline.scrubbing import RuleScrubber
    from cly.store.sync import run
    from cly.store.sync.configure import choose_remotes
    from cly.store.sync.exchange import Options

    remotes = choose_remotes(None, required=False)
    for report in run.sync(library, remotes, Options(scrubber=RuleScrubber(), dry_run=True)):
        for each in (*report.problems, *report.warnings):
            message, fix = f"{report.remote}: {each.error}", f"cly sync {report.remote}"
            status: Status = "problem" if each in report.problems else "warning"
            yield Finding("remotes", status, message, each.hint or fix)
        if not (report.problems or report.warnings):
            yield Finding("remotes", "ok", f"{report.remote} answers, and can be read.")
