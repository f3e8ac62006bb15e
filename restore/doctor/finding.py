"""Run checks and gather their findings. One that fails is itself a finding, and stops no other."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal

from msgspec import Struct

from cly.store.errors import ClyError

Status = Literal["ok", "warning", "problem"]


class Finding(Struct, frozen=True):
    check: str
    status: Status
    message: str
    fix: str = ""  # never empty for a warning or a problem


Checks = Mapping[str, Callable[[], Iterable[Finding]]]


def run_checks(checks: Checks) -> list[Finding]:
    findings: dict[str, Finding] = {}
    for name, check in checks.items():
        for finding in _guarded(name, check):
            findings.setdefault(finding.message, finding)  # One cause can fail several checks.
    return list(findings.values())


def _guarded(name: str, check: Callable[[], Iterable[Finding]]) -> Iterator[Finding]:
    try:
        yield from check()
    except ClyError as error:
        yield Finding(name, "problem", error.message, error.hint or "Correct it, and check again.")
    except OSError as error:
        yield Finding(name, "problem", f"{error}.", "Check that path and its permissions.")
    except sqlite3.DatabaseError as error:
        fix = "Delete the .cache folder in the library; it is rebuilt."
        yield Finding(name, "problem", f"The library's cache cannot be used: {error}.", fix)
