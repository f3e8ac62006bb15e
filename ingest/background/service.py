"""Switch the parts of the one background service, now and at login."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress

from msgspec.structs import replace

from cly.ingest.background import released
from cly.ingest.background.jobs import schedules
from cly.ingest.background.login import registry as login
from cly.ingest.background.login.registry import LoginJob, LoginStatus
from cly.ingest.background.settings import (
    Changes,
    current_settings,
    read_overrides,
    save_settings,
    saved_settings,
    unsaved_released_settings,
    write_overrides,
)
from cly.ingest.background.worker import COLLECTOR, Worker, WorkerStatus
from cly.store.errors import ClyError
from cly.store.system.locks import locked

NAME = "service"
_LOGIN_NAMES = (*released.LOGIN_NAMES.values(), NAME)


def worker() -> Worker:
    return Worker(NAME)


def part_status(part: str) -> WorkerStatus:
    status, earlier = worker().status(part), released.worker_of(part).status(part)
    return earlier if earlier.running or (earlier.started and not status.started) else status


def login_status(setting: str) -> LoginStatus:
    """Return whether a login acts on `collect`, `checkpoint` or `offer_recovery`."""
    if (earlier := login.status(released.LOGIN_NAMES[setting])).path:
        return earlier
    return login.status(NAME) if getattr(saved_settings(), setting) else LoginStatus(False)


def login_files() -> list[str]:
    return [path for name in _LOGIN_NAMES for path in login.disable(name, dry_run=True)]


def missing_program() -> str | None:
    """Return the program that a login would run, if it no longer exists."""
    launches = filter(None, map(login.read, _LOGIN_NAMES))
    programs = (launch.command[0] for launch in launches if launch.command)
    return next((each for each in programs if not os.path.exists(each)), None)


def is_running() -> bool:
    return bool(worker().process() or released.running_workers())


@contextmanager
def switching(*, wait: float = 120) -> Iterator[None]:
    """Be the only one who changes the service, having taken over what the first release set up."""
    with _lock(wait):
        _take_over()
        yield


def set_at_login(changes: Changes, *, dry_run: bool = False) -> LoginStatus:
    """Save settings, and write or remove the login file to suit.

    The file goes first, so that the config file never promises what a login would not do.
    """
    settings = replace(saved_settings(), **changes)
    status = LoginStatus(False)
    if settings.starts_at_login:
        # The collector's stores are those of the shell that enabled it, whatever is switched later.
        inherit = () if changes.get("collect") else _LOGIN_NAMES
        job = LoginJob(NAME, "cly", ("_login",), graphical=settings.opens_windows)
        status = login.enable(job, dry_run=dry_run, replacing=_LOGIN_NAMES, inheriting=inherit)
    if not dry_run:
        save_settings({**unsaved_released_settings(), **changes})
        for name in _LOGIN_NAMES:
            if name != NAME or not settings.starts_at_login:
                login.disable(name)
    return status


def switch_off_at_login(setting: str) -> None:
    if getattr(saved_settings(), setting) or login_status(setting).path:
        set_at_login({setting: False})


def enable_recovery(*, dry_run: bool) -> LoginStatus:
    """Have each login open the picker if sessions have died."""
    with nullcontext() if dry_run else switching():
        return set_at_login({"offer_recovery": True}, dry_run=dry_run)


def disable_recovery(*, dry_run: bool) -> list[str]:
    """Return the login file that this removes, which is none while another part needs it."""
    if not (path := login_status("offer_recovery").path):
        return []
    is_needed = replace(saved_settings(), offer_recovery=False).starts_at_login
    if not dry_run:
        with switching():
            switch_off_at_login("offer_recovery")
    return [] if is_needed and path == login.status(NAME).path else [path]


def run_as_set(environment: Mapping[str, str] | None = None) -> None:
    """Return once the service does what the settings say, which may mean that it has ended."""
    if wanted := schedules(current_settings()):
        worker().start(wanted, environment)
    else:
        worker().stop()


def start_at_login() -> None:
    """Start what the config file says. A collector from an earlier login goes on as it is."""
    with switching():
        if not part_status(COLLECTOR).running:
            write_overrides({})
        run_as_set()


def remove(*, dry_run: bool) -> list[str]:
    """Stop everything, remove every login file and switch every part off. Return the files.

    The config file comes last, so that a broken one keeps nothing running.
    """
    if dry_run:
        return login_files()
    with _lock(120):
        for each in (worker(), *released.running_workers()):
            each.stop()
        removed = [path for name in _LOGIN_NAMES for path in login.disable(name)]
        saved = saved_settings()
        switches = (*released.LOGIN_NAMES, "sync", "publish")
        save_settings({name: False for name in switches if getattr(saved, name)})
        write_overrides({})
    return removed


@contextmanager
def _lock(wait: float) -> Iterator[None]:
    busy = ClyError("Another cly is changing the background service.", code="busy")
    with locked(os.path.join(worker().folder, "switch.lock"), wait=wait, busy=busy):
        yield


def _take_over() -> None:
    """Replace the earlier login files and workers. The service runs before a worker is stopped."""
    has_files = any(login.status(name).path for name in released.LOGIN_NAMES.values())
    # If they cannot be replaced, they go on working, and the service reads its settings from them.
    with suppress(ClyError, OSError):
        if has_files:
            set_at_login({})
        else:
            save_settings(unsaved_released_settings())
    if workers := released.running_workers():
        write_overrides({**read_overrides(), **released.running_collector()})
        run_as_set(workers[0].environment())
        for each in workers:
            each.stop()
