"""Run every check, those of `cly status` among them."""

from cly.restore.doctor import archive, hooks, internals, machine, versions
from cly.restore.doctor.finding import Checks, Finding, run_checks
from cly.restore.doctor.safety import Facts, safety_checks
from cly.store.library import Library

_CHECKS: Checks = {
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
    with Library.open() as library:
        return run_checks({**_CHECKS, **safety_checks(library, Facts())})
