"""Turn a cly command on and off at login, through the service that suits this system."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from cly.ingest.background.login.launchd import Launchd
from cly.ingest.background.login.service import Launch, LoginService
from cly.ingest.background.login.systemd import Systemd
from cly.ingest.background.login.windows_startup import WindowsStartup
from cly.ingest.background.login.xdg_autostart import XdgAutostart
from cly.store.errors import ClyError
from cly.store.system.files import remove_file, write_atomic
from cly.store.system.own_command import own_command

# In order of preference.
SERVICES: tuple[LoginService, ...] = (Systemd(), XdgAutostart(), Launchd(), WindowsStartup())


class LoginJob(Struct, frozen=True):
    """A login job runs `cly ARGUMENTS` once at each login. What it starts stays running."""

    name: str
    description: str
    arguments: tuple[str, ...]
    graphical: bool = False  # it opens windows


class LoginStatus(Struct, frozen=True):
    enabled: bool
    service: str | None = None
    path: str | None = None


def status(name: str) -> LoginStatus:
    for service in _installed(name):
        return LoginStatus(service.is_registered(name), service.name, service.path(name))
    return LoginStatus(False)


def read(name: str) -> Launch | None:
    """Return what the job's file runs, or None if there is none that can be read."""
    for service in _installed(name):
        with suppress(OSError, ValueError), open(service.path(name), "rb") as file:
            return service.parse(file.read())
    return None


def enable(
    job: LoginJob,
    *,
    dry_run: bool = False,
    replacing: Sequence[str] = (),
    inheriting: Sequence[str] = (),
) -> LoginStatus:
    """Take effect from the next login, in place of any earlier job of this name.

    The job keeps the variables in the files of `inheriting` that this shell does not set.
    """
    service = _choose(job, replacing)
    path, content = service.path(job.name), service.render(_launch(job, inheriting))
    if not dry_run:
        is_new = not os.path.exists(path)
        write_atomic(path, content)
        try:
            service.register(job.name)
        except ClyError:
            if is_new:
                os.unlink(path)
            raise
        for other in _installed(job.name):
            if other is not service:
                _remove(other, job.name)
    return LoginStatus(True, service.name, path)


def disable(name: str, *, dry_run: bool = False) -> list[str]:
    """Return the files removed. Nothing that is running is stopped."""
    installed = _installed(name)
    if not dry_run:
        for service in installed:
            _remove(service, name)
    return [service.path(name) for service in installed]


def _choose(job: LoginJob, replacing: Sequence[str]) -> LoginService:
    """Return the best service. A job with windows stays with a desktop that was found earlier."""
    used = [service for name in replacing for service in _installed(name)]
    if job.graphical and (desktop := [each for each in used if isinstance(each, XdgAutostart)]):
        return desktop[0]
    return next(service for service in _native() if service.suits(graphical=job.graphical))


def _launch(job: LoginJob, inheriting: Sequence[str]) -> Launch:
    from cly.ingest.background.invocation import login_environment

    command, environment = tuple(own_command(*job.arguments)), login_environment()
    for earlier in filter(None, map(read, inheriting)):
        environment = earlier.environment | environment
    for word in (*command, *environment.values()):
        if any(letter < " " for letter in word):
            message = f"A login service cannot hold the control character in {word!r}."
            raise ClyError(message, hint="Remove it and try again.", code="login-service-failed")
    return Launch(job.name, job.description, command, environment)


def _native() -> list[LoginService]:
    platform = sys.platform if sys.platform in ("darwin", "win32") else "linux"
    return [service for service in SERVICES if service.platform == platform]


def _installed(name: str) -> list[LoginService]:
    return [service for service in _native() if os.path.exists(service.path(name))]


def _remove(service: LoginService, name: str) -> None:
    service.unregister(name)
    remove_file(service.path(name))
