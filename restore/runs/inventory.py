"""Find what is running now: the registry's live runs, and the clients that discovery finds."""

import os
from collections.abc import Iterable

import msgspec

from cly.restore.agents.client import Held
from cly.restore.agents.registry import client_for
from cly.restore.runs import log
from cly.restore.runs.client_process import own_processes
from cly.restore.runs.discovery import discover
from cly.restore.runs.events import read_events
from cly.restore.runs.fold import Run, fold, read_runs
from cly.restore.runs.hosted import bind_hosted

_START_FIELDS = """process agent session_id source profile directory store started executable
    wrapper flags dropped flags_known"""


class Active(msgspec.Struct, frozen=True):
    run: Run
    history: str | None  # the conversation's file
    fresh: bool  # verified to be a window in which nothing was said yet


def live_runs(runs: list[Run] | None = None, *, register: bool = False) -> list[Run]:
    """Return a run for each client. `register` records what discovery and the clients told."""
    return [run for run, _ in _ask_clients(read_runs() if runs is None else runs, register)]


def inventory(*, register: bool = False) -> list[Active]:
    """Return each running client with the conversation that it holds, as far as that is known."""
    events = read_events()
    asked = _ask_clients(fold(events), register)
    bind_hosted([run for run, _ in asked], events)
    histories = find_histories(run for run, _ in asked)
    found = []
    for run, held in asked:
        history = histories.get((run.agent, run.store, run.session_id))
        found.append(Active(run, history, held.unused and not history and not run.resumed))
    return found


def is_open(agent: str, session_id: str, store: str = "") -> bool:
    """Return whether a running client holds this conversation, in this store if one is named."""
    return any(
        (run.agent, run.session_id) == (agent, session_id)
        and (not store or os.path.realpath(run.store) == os.path.realpath(store))
        for run in live_runs()
    )


def find_histories(runs: Iterable[Run]) -> dict[tuple[str, str, str | None], str]:
    """Return the readable history files, by agent, store and session id. Lists each store once."""
    wanted: dict[tuple[str, str], set[str]] = {}
    for run in runs:
        if run.session_id:
            wanted.setdefault((run.agent, run.store), set()).add(run.session_id)
    return {
        (agent, store, session_id): path
        for (agent, store), session_ids in wanted.items()
        for session_id, path in client_for(agent).histories(store, session_ids).items()
        if os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path)
    }


def record_start(run: Run) -> None:
    """Put a run that cly did not launch into the registry."""
    fields = {name: getattr(run, name) for name in _START_FIELDS.split()}
    log.append("start", **fields, trigger="resume" if run.resumed else "")


def _ask_clients(runs: list[Run], register: bool) -> list[tuple[Run, Held]]:
    latest = {run.process: run for run in runs}.values()
    tracked = [_between(run) if run.outcome else run for run in latest if run.identity.is_alive()]
    found = discover(tracked)
    answers = []
    for run in (*tracked, *found):
        client = client_for(run.agent)
        held = client.held(own_processes(client, run.identity), run.store)
        if held.headless:
            continue
        session_id = held.session_id or run.session_id or _on_console(run)
        current = msgspec.structs.replace(
            run,
            session_id=session_id,
            directory=held.directory or run.directory,
            resumed=run.resumed and run.session_id in (None, session_id),
        )
        if register and run in found:
            record_start(current)
        elif register and session_id != run.session_id:
            log.append("bind", process=run.process, session_id=session_id, source="client")
        answers.append((current, held))
    return answers


def _between(run: Run) -> Run:
    """Return the run of a client that has left one conversation and not yet named the next."""
    return msgspec.structs.replace(
        run, session_id=None, transcript="", ended=None, outcome="", reason="", resumed=False
    )


def _on_console(run: Run) -> str | None:
    if os.name != "nt":
        return None
    from cly.restore.runs.console import session_on_console

    return session_on_console(run)
