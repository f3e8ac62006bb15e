"""Running every check. One that fails is itself a finding, and the others still run."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator

from cly.restore.doctor import archive, hooks, internals, machine, versions
from cly.restore.doctor.finding import Finding
from cly.store.errors import ClyError

_CHECKS: dict[str, Callable[[], Iterable[Finding]]] = {
    "config": machine.config,
    "hooks": hooks.hooks,
    "folders": machine.folders,
    "registry": hooks.registry,
    "terminal": machine.terminal,
    "login": machine.login,
    "library": archive.library,
    "stores": archive.stores,
    "retention": archive.retention,
    "version": versions.versions,
    "internals": internals.internals,
}


def examine() -> list[Finding]:
    findings: dict[str, Finding] = {}
    for name, check in _CHECKS.items():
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
