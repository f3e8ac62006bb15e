"""Carry out `document watch`, `start`, `stop` and `startup`, which capture at an interval."""

from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli.options import Agents
from cly.cli.output import Reply, tell
from cly.cli.text import short_path
from cly.ingest.background import collector, service
from cly.ingest.background.settings import ServiceSettings, current_settings, saved_settings

if TYPE_CHECKING:
    from cly.ingest.background.login.registry import LoginStatus

Interval = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="The pause between captures; at first it is 900."),
]
Sync = Annotated[
    bool | None,
    typer.Option("--sync/--no-sync", help="Whether `cly sync` follows each capture."),
]


def watch(interval: Interval = None, agent: Agents = None, sync: Sync = None) -> Reply:
    """Capture at an interval in this terminal, until Ctrl-C or `cly document stop`.

    \b
    cly document watch --interval 60 --agent claude
    """
    collector.watch(collector.checked_options(interval, agent or (), sync=sync), tell)
    return Reply({"collector": collector.collector_status()})


def start(interval: Interval = None, agent: Agents = None, sync: Sync = None) -> Reply:
    """Capture at an interval in the background. Only one collector runs on a machine.

    An option that you leave out comes from the config file, where --sync is also saved.

    \b
    cly document start
    cly document start --interval 300 --agent claude --agent codex --sync
    """
    started = collector.start(collector.checked_options(interval, agent or (), sync=sync))
    status = collector.collector_status()
    state = "Started the collector" if started else "The collector is already running"
    return Reply(
        {"started": started, "collector": status},
        [
            f"{state} (process {status.pid}). {_habit(current_settings())}",
            f"Log: {short_path(status.log)}",
        ],
    )


def stop() -> Reply:
    """Stop the collector. The next capture completes one that is cut short.

    \b
    cly document stop
    """
    stopped = collector.stop()
    return Reply(
        {"stopped": stopped, "collector": collector.collector_status()},
        ["Stopped the collector." if stopped else "The collector is not running."],
    )


def startup_enable(interval: Interval = None, agent: Agents = None, sync: Sync = None) -> Reply:
    """Start the collector at each login, with this shell's store locations.

    An option that you leave out stays as it was at the last start. All are saved in the config
    file.

    \b
    cly document startup enable --interval 300
    """
    collector.enable_at_login(collector.checked_options(interval, agent or (), sync=sync))
    status, is_running = service.login_status("collect"), collector.collector_status().running
    advice = [_habit(saved_settings())]
    advice += [] if is_running else ["To start it now: cly document start"]
    return Reply(status, [_described(status), *advice])


def startup_disable() -> Reply:
    """No longer start the collector at login. One that is running goes on.

    \b
    cly document startup disable
    """
    removed = collector.disable_at_login()
    lines = [f"Removed {short_path(path)}." for path in removed]
    lines.append("The collector does not start at login.")
    if collector.collector_status().running:
        lines.append("It is still running; `cly document stop` stops it.")
    return Reply({"enabled": False, "removed": removed}, lines)


def startup_status() -> Reply:
    """Say whether the collector starts at login.

    \b
    cly document startup status
    """
    status = service.login_status("collect")
    return Reply(status, [_described(status)])


def _habit(settings: ServiceSettings) -> str:
    only = f" only {', '.join(settings.agents)}" if settings.agents else ""
    return f"It captures{only} every {settings.interval:g} seconds{', and syncs' * settings.sync}."


def _described(status: "LoginStatus") -> str:
    where = f" ({status.service}: {short_path(status.path)})" if status.path else ""
    return f"The collector {'starts' if status.enabled else 'does not start'} at login{where}."
