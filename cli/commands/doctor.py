"""`cly doctor`."""

from cly.cli.output import Reply
from cly.cli.text import Line, Styled, count
from cly.store.errors import ClyError

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def doctor() -> Reply:
    """Check the hooks, folders, terminal, library and agents, and say how to fix each finding.

    \b
    cly doctor
    """
    from cly.restore.doctor.examination import examine

    findings = examine()
    text: list[Line] = []
    for finding in findings:
        status = Styled(f"{finding.status:9}", _COLOURS[finding.status])
        text.append([status, Styled(f"{finding.check:11}", "dim"), finding.message])
        if finding.fix:
            text.append([" " * 9, Styled(f"{'fix':11}", "bold"), finding.fix])
    problems = sum(finding.status == "problem" for finding in findings)
    failure = ClyError(f"Found {count(problems, 'problem')}.", code="problems-found")
    return Reply({"findings": findings}, text, failure if problems else None)
