"""Check this machine: the config file, cly's folders, the terminal and the login service."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterator

from cly.ingest.background.service import login_status
from cly.ingest.pipeline.exclusions import Exclusions
from cly.ingest.redaction import Redactor
from cly.restore.agents.profiles import all_profiles
from cly.restore.doctor.finding import Finding, Status
from cly.restore.runs.log import registry_path
from cly.restore.terminals.registry import choose_terminal, configured_terminal
from cly.store.config.locations import config_path, library_home, state_home
from cly.store.errors import ClyError

_LITTLE_SPACE = 100 << 20


def config() -> Iterator[Finding]:
    all_profiles()
    Exclusions.configured()
    Redactor.configured()
    state = "is valid" if os.path.exists(config_path()) else "does not exist; defaults apply"
    yield Finding("config", "ok", f"{config_path()} {state}.")


def folders() -> Iterator[Finding]:
    yield _folder(state_home())
    yield _folder(library_home())
    if os.path.isfile(registry_path()) and _is_shared(registry_path()):
        message = f"Other users can read {registry_path()}."
        yield Finding("folders", "problem", message, f"chmod 600 {shlex.quote(registry_path())}")


def terminal() -> Iterator[Finding]:
    try:
        yield Finding("terminal", "ok", f"Sessions come back in {choose_terminal().name}.")
    except ClyError as error:
        status: Status = "problem" if configured_terminal() else "warning"
        yield Finding("terminal", status, error.message, error.hint)


def login() -> Iterator[Finding]:
    service = login_status("offer_recovery")
    if service.enabled:
        yield Finding("login", "ok", f"The picker opens at login, through {service.service}.")
    elif service.path:
        message = f"{service.path} exists, but {service.service} will not start it."
        yield Finding("login", "warning", message, "cly install --login")


def _folder(path: str) -> Finding:
    nearest = path
    while not os.path.lexists(nearest) and nearest != os.path.dirname(nearest):
        nearest = os.path.dirname(nearest)
    quoted = shlex.quote(nearest)
    if not os.path.isdir(nearest):
        return Finding("folders", "problem", f"{nearest} is not a folder.", "Move it away.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        return Finding("folders", "problem", f"{nearest} is not writable.", f"chmod u+rwx {quoted}")
    if nearest == path and _is_shared(path):
        return Finding("folders", "problem", f"Other users can read {path}.", f"chmod 700 {quoted}")
    if shutil.disk_usage(nearest).free < _LITTLE_SPACE:
        return Finding("folders", "warning", f"The disk of {path} is nearly full.", "Free space.")
    state = "is private and writable" if nearest == path else "will be created when needed"
    return Finding("folders", "ok", f"{path} {state}.")


def _is_shared(path: str) -> bool:
    return os.name != "nt" and bool(stat.S_IMODE(os.stat(path).st_mode) & 0o077)
