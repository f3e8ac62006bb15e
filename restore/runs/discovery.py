"""Find interactive clients that cly did not launch: this user's, on a configured store."""

import os
from collections.abc import Sequence

from cly.restore.agents.client import Client
from cly.restore.agents.flags import recorded
from cly.restore.agents.profiles import all_profiles, usable_store
from cly.restore.agents.registry import recognise
from cly.restore.runs.client_process import find_client
from cly.restore.runs.fold import Run
from cly.restore.runs.log import timestamp
from cly.store.config.file import read_config
from cly.store.config.switches import switch
from cly.store.system import processes
from cly.store.system.process_identity import identify


def discover(tracked: Sequence[Run]) -> list[Run]:
    if switch("CLY_NATIVE_DISCOVERY") is False:
        return []
    known = {run.identity.pid for run in tracked}
    clients = [
        (pid, found[0])
        for pid in processes.own_pids()
        if pid not in known and processes.has_terminal(pid)
        if (found := recognise(processes.arguments_of(pid)))
    ]
    stores = _configured_stores() if clients else {}
    runs = {pid: run for pid, client in clients if (run := _run_of(pid, client, stores))}
    known |= runs.keys()
    # Below another client is one that it started: its own binary, or a subagent.
    return [run for pid, run in runs.items() if known.isdisjoint(processes.ancestors(pid))]


def _configured_stores() -> dict[tuple[str, str], str]:
    """Map each agent and store's real path to its profile's name, which may be empty."""
    further = read_config().get("stores")
    stores = {
        (agent, os.path.realpath(os.path.expanduser(os.path.expandvars(str(path))))): ""
        for agent, paths in (further.items() if isinstance(further, dict) else ())
        for path in (paths if isinstance(paths, list) else [paths])
    }
    for profile in sorted(all_profiles(), key=lambda one: one.name != one.kind):
        stores.setdefault((profile.kind, os.path.realpath(profile.client.store(os.environ))), "")
        key = (profile.kind, usable_store(profile))
        stores[key] = stores.get(key) or profile.name
    return stores


def _run_of(pid: int, client: Client, stores: dict[tuple[str, str], str]) -> Run | None:
    process = identify(pid)
    env = processes.environment_of(pid)
    started_in = processes.directory_of(pid)
    if client.store_variable in env:
        env[client.store_variable] = env[client.store_variable] and os.path.join(
            started_in, env[client.store_variable]
        )
    store = client.store(env)
    profile = stores.get((client.agent, os.path.realpath(store))) if env and store else None
    running = find_client(client, pid) if profile is not None else None
    if not (process and running and running.pid == pid and process.is_alive()):
        return None
    line = running.line
    if client.is_headless(line, {}):
        return None
    flags, dropped = recorded(line.options)
    return Run(
        process=str(process),
        agent=client.agent,
        session_id=client.named_session(line),
        source="discovery",
        profile=profile or "",
        directory=client.working_directory(line, started_in),
        store=store,
        executable=running.executable,
        wrapper=tuple(running.wrapper),
        flags=tuple(flags),
        dropped=tuple(dropped),
        resumed=client.continues(line),
        started=timestamp(processes.started_at(process)),
    )
