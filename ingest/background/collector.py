"""Start and stop the collector, the part of the service that captures and then syncs."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from cly.ingest.agents.catalog import canonical_agent
from cly.ingest.background import service
from cly.ingest.background.settings import (
    Changes,
    check_interval,
    current_settings,
    read_overrides,
    save_settings,
    saved_settings,
    write_overrides,
)
from cly.ingest.background.worker import COLLECTOR, WorkerStatus, already_running
from cly.store.errors import ClyError


def checked_options(interval: float | None, agents: Sequence[str], *, sync: bool | None) -> Changes:
    """Return the options that were given. What would fail in every round is refused now."""
    from cly.ingest.agents.registry import reader_for
    from cly.ingest.pipeline.exclusions import Exclusions
    from cly.ingest.redaction import Redactor

    Exclusions.configured()
    Redactor.configured()
    if interval is not None:
        check_interval(interval)
    names = tuple(sorted({canonical_agent(agent) for agent in agents}))
    for name in names:
        reader_for(name)
    given = {"interval": interval, "agents": names or None, "sync": sync}
    return {name: value for name, value in given.items() if value is not None}


def collector_status() -> WorkerStatus:
    return service.part_status(COLLECTOR)


def start(options: Changes) -> bool:
    """Collect in the background, and return False if that was already so.

    Only `sync` is saved, since a backup that ends with the next restart would go unnoticed.
    """
    with service.switching():
        is_running = collector_status().running
        wanted, current = replace(saved_settings(), **options), current_settings()
        if is_running and (wanted.interval, wanted.agents) != (current.interval, current.agents):
            raise already_running(" with other settings")
        if "sync" in options:
            with suppress(OSError):  # With a read-only config file, it holds for this run.
                save_settings({"sync": options["sync"]})
        if not is_running:
            service.worker().stop()  # A new process has this shell's stores and credentials.
        write_overrides({**options, "collect": True})
        service.run_as_set()
    return not is_running


def stop() -> bool:
    """End the collector and the round that it is in, and return False if it was not running."""
    with service.switching():
        was_running, environment = collector_status().running, service.worker().environment()
        if was_running:
            service.worker().stop()
        # A broken config file must not keep anyone from stopping it.
        with suppress(ClyError):
            write_overrides({**read_overrides(), "collect": False})
            if was_running:
                service.run_as_set(environment)
    return was_running


def watch(options: Changes, report: Callable[[str], None]) -> None:
    """Be the service, in this process, until stopped. The other parts then go on without it."""
    from cly.ingest.background.loop import run_until_stopped

    with service.switching():
        if collector_status().running:
            raise already_running()
        was_running, before = service.worker().stop(), read_overrides()
        write_overrides({**options, "collect": True})
    run_until_stopped(service.worker(), report)
    # Whoever holds the lock has stopped this process, and sees to the rest.
    with suppress(ClyError), service.switching(wait=0):
        write_overrides({**before, "collect": False})
        if was_running or current_settings().checkpoint:
            service.run_as_set()


def enable_at_login(options: Changes) -> None:
    """Save the options, and those of the last start that they leave open. Nothing is started."""
    with service.switching():
        is_running, overrides = collector_status().running, read_overrides()
        write_overrides({**overrides, "collect": is_running}, keep="collect")
        service.set_at_login({**overrides, **options, "collect": True})


def disable_at_login() -> list[str]:
    """Return the login files that were removed. A collector that is running goes on."""
    before = service.login_files()
    with service.switching():
        write_overrides({**read_overrides(), "collect": collector_status().running}, keep="collect")
        service.switch_off_at_login("collect")
    return sorted(set(before) - set(service.login_files()))
