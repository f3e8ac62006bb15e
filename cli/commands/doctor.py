"""Carry out `cly doctor`."""

from cly.cli.findings import finding_lines
from cly.cli.output import Reply
from cly.cli.text import count
from cly.store.errors import ClyError


def doctor() -> Reply:
    """Check all that `cly status` does, and the hooks, folders, terminal and agents too.

    \b
    cly doctor
    """
    from cly.restore.doctor.examination import examine

    findings = examine()
    problems = sum(finding.status == "problem" for finding in findings)
    failure = ClyError(f"Found {count(problems, 'problem')}.", code="problems-found")
    return Reply({"findings": findings}, finding_lines(findings), failure if problems else None)
