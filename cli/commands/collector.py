"""`document watch`, `start`, `stop` and `startup`: capturing at an interval."""

from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli.options import Agents
from cly.cli.output import Reply, tell
from cly.cli.text import short_path
from cly.ingest.background import collector

if TYPE_CHECKING:
    from cly.ingest.background.login.registry import LoginStatus

Interval = Annotated[float, typer.Option(metavar="SECONDS", help="The pause between captures.")]
Sync = Annotated[bool, typer.Option("--sync", help="Run `cly sync` after each capture.")]


def watch(
    interval: Interval = collector.DEFAULT_INTERVAL, agent: Agents = None, sync: Sync = False
) -> Reply:
    """Capture at an interval in this terminal, until Ctrl-C or `cly document stop`.

    \b
    cly document watch --interval 60 --agent claude
    """
    from cly.ingest.background.loop import run_until_stopped

    schedule = collector.plan(interval, agent or (), sync=sync).schedule()
    run_until_stopped(collector.worker(), schedule, tell)
    return Reply({"collector": collector.collector_status()})


def start(
    interval: Interval = collector.DEFAULT_INTERVAL, agent: Agents = None, sync: Sync = False
) -> Reply:
    """Capture at an interval in the background. Only one collector runs on a machine.

    \b
    cly document start
    cly document start --interval 300 --agent claude --agent codex --sync
    """
    started = collector.worker().start(collector.plan(interval, agent or (), sync=sync).schedule())
    status = collector.collector_status()
    state = "Started the collector" if started else "The collector is already running"
    return Reply(
        {"started": started, "collector": status},
        [
            f"{state} (process {status.pid}). It captures every {interval:g} seconds.",
            f"Log: {short_path(status.log)}",
        ],
    )


def stop() -> Reply:
    """Stop the collector. The next capture completes one that is cut short.

    \b
    cly document stop
    """
    stopped = collector.worker().stop()
    return Reply(
        {"stopped": stopped, "collector": collector.collector_status()},
        ["Stopped the collector." if stopped else "The collector is not running."],
    )


def startup_enable(
    interval: Interval = collector.DEFAULT_INTERVAL, agent: Agents = None, sync: Sync = False
) -> Reply:
    """Start the collector at each login, with these options and this shell's store locations.

    \b
    cly document startup enable --interval 300
    """
    from cly.ingest.background.login import registry

    arguments = collector.plan(interval, agent or (), sync=sync).start_arguments()
    status = registry.enable(registry.LoginJob(collector.NAME, "cly collector", arguments))
    is_running = collector.collector_status().running
    advice = [] if is_running else [f"To start it now: cly {' '.join(arguments)}"]
    return Reply(status, [_described(status), *advice])


def startup_disable() -> Reply:
    """No longer start the collector at login. One that is running goes on.

    \b
    cly document startup disable
    """
    from cly.ingest.background.login import registry

    removed = registry.disable(collector.NAME)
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
    from cly.ingest.background.login import registry

    status = registry.status(collector.NAME)
    return Reply(status, [_described(status)])


def _described(status: "LoginStatus") -> str:
    where = f" ({status.service}: {short_path(status.path)})" if status.path else ""
    return f"The collector {'starts' if status.enabled else 'does not start'} at login{where}."
