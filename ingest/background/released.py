"""Read what the first release left: a login file for each part, and a worker for two of them."""

import os
from itertools import pairwise
from typing import Any

import msgspec

from cly.ingest.background.login import registry as login
from cly.ingest.background.worker import CHECKPOINTS, COLLECTOR, Worker
from cly.store.config.locations import state_home
from cly.store.system.json_files import read_state

# Each login file's name, by the setting that it became.
LOGIN_NAMES = {"collect": "collector", "checkpoint": "snapshot", "offer_recovery": "recover"}
_WORKER_NAMES = {COLLECTOR: "collector", CHECKPOINTS: "checkpoint-worker"}


class _SnapshotState(msgspec.Struct):
    enabled: bool = False
    interval: float = 60
    restore_on_login: bool = True


def worker_of(part: str) -> Worker:
    return Worker(_WORKER_NAMES[part])


def running_workers() -> list[Worker]:
    return [worker for worker in map(worker_of, _WORKER_NAMES) if worker.process()]


def settings() -> dict[str, Any]:
    """Return the settings that the login files and the checkpoint's state amount to."""
    found: dict[str, Any] = {}
    name = LOGIN_NAMES["collect"]
    if login.status(name).enabled and (launch := login.read(name)):
        found |= {"collect": True, **_options(launch.command)}
    if "--sync" in _running_arguments():
        found["sync"] = True
    if login.status(LOGIN_NAMES["offer_recovery"]).enabled:
        found["offer_recovery"] = True
    if (state := _snapshot_state()).enabled:
        found |= {"checkpoint": True, "checkpoint_interval": state.interval}
        found["restore_on_login"] = state.restore_on_login
    return found


def running_collector() -> dict[str, Any]:
    """Return the settings of a collector that is running, which need not be those of a login."""
    words = _running_arguments()
    return {"collect": True, "agents": (), **_options(words)} if words else {}


def _running_arguments() -> tuple[str, ...]:
    status = worker_of(COLLECTOR).status(COLLECTOR)
    if not (status.running and status.commands):
        return ()
    sync = ("--sync",) * (len(status.commands) > 1)
    return ("--interval", str(status.interval), *status.commands[0], *sync)


def _options(words: tuple[str, ...]) -> dict[str, Any]:
    found: dict[str, Any] = {"sync": True} if "--sync" in words else {}
    for option, value in pairwise(words):
        if option == "--agent":
            found["agents"] = (*found.get("agents", ()), value)
        elif option == "--interval" and value.replace(".", "", 1).isdecimal():
            found["interval"] = float(value)
    return found


def _snapshot_state() -> _SnapshotState:
    return read_state(os.path.join(state_home(), "snapshot-auto.json"), _SnapshotState)
