"""Render findings as lines: for `status`, `doctor` and `setup`."""

from collections.abc import Iterable, Iterator

from cly.cli.text import Line, Styled
from cly.restore.doctor.finding import Finding

_COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


def finding_lines(findings: Iterable[Finding]) -> Iterator[Line]:
    for finding in findings:
        status = Styled(f"{finding.status:9}", _COLOURS[finding.status])
        yield [status, Styled(f"{finding.check:11}", "dim"), _indented(finding.message)]
        if finding.fix:
            yield [" " * 9, Styled(f"{'fix':11}", "bold"), _indented(finding.fix)]


def _indented(text: str) -> str:
    return text.replace("\n", "\n" + " " * 20)
