"""Read the registry together with the machine, and note what no hook could report."""

import os
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from cly.ingest.agents.catalog import agents_that_can, canonical_agent
from cly.restore.agents.process_file import ProcessFile, read_process_file
from cly.restore.agents.registry import client_for
from cly.restore.recovery.states import (
    DAY,
    RECENT_DAYS,
    Conversation,
    Key,
    conversations,
    process_of,
    runs_of,
)
from cly.restore.runs import log
from cly.restore.runs.events import Event, read_events
from cly.restore.runs.fold import Run
from cly.restore.runs.inventory import live_runs, record_start
from cly.store.errors import SessionAmbiguous, SessionNotFound
from cly.store.system.process_identity import boot_id, identify
from cly.store.system.processes import own_pids

_MOST_NOTICES = 100


def survey(*, record: bool = True) -> list[Conversation]:
    """Return every conversation that the registry knows. `record=False` writes nothing."""
    events, pids = read_events(), set(own_pids())
    runs = runs_of(events)
    words = {str(pid) for pid in pids}
    candidates = [run for run in runs if run.process.partition(":")[0] in words]
    try:
        running = live_runs(candidates, register=record)
    except OSError:  # A state folder that cannot be written must not hide what it holds.
        running = live_runs(candidates)
    held = {(run.process, run.session_id) for run in candidates}
    runs += [run for run in running if (run.process, run.session_id) not in held]
    runs += _unregistered_kills({(run.agent, run.session_id) for run in runs}, record)
    found = conversations(events, runs, pids, time.time())
    if record:
        _note_kills(events, found)
        log.keep_private()
    return found


def matching(found: Sequence[Conversation], name: str) -> list[Conversation]:
    """Return those that `[AGENT:]PREFIX` can mean."""
    agent, _, prefix = name.strip().lower().rpartition(":")
    agent = canonical_agent(agent)
    named = [each for each in found if prefix and agent in ("", each.run.agent)]
    named = [each for each in named if each.session_id.lower().startswith(prefix)]
    return [each for each in named if each.session_id.lower() == prefix] or named


def find(found: Sequence[Conversation], name: str) -> Conversation:
    matches = matching(found, name)
    if not matches:
        hint = "`cly ps --all` shows the ids; `cly resume` also takes archived sessions."
        raise SessionNotFound(f"No registered session is named {name!r}.", hint=hint)
    if len(matches) > 1:
        raise ambiguous(name, [each.key for each in matches])
    return matches[0]


def ambiguous(name: str, keys: Sequence[Key]) -> SessionAmbiguous:
    return SessionAmbiguous(name, [":".join(key) for key in keys])


def abandoned_process_files() -> Iterator[tuple[str, str, ProcessFile]]:
    """Yield the agent, store and content of each recent process file whose client is dead."""
    for agent in agents_that_can("hooks"):
        store = client_for(agent).store(os.environ)
        with suppress(OSError), os.scandir(os.path.join(store, "sessions")) as listing:
            for entry in listing:
                pid = entry.name.removesuffix(".json")
                file = read_process_file(store, int(pid)) if pid.isdecimal() else None
                if file and file.interactive and file.directory and _is_abandoned(file, entry.path):
                    yield agent, store, file


def _is_abandoned(file: ProcessFile, path: str) -> bool:
    process = identify(file.pid)
    is_recent = os.path.getmtime(path) > time.time() - RECENT_DAYS * DAY
    return is_recent and not (process and file.describes(process))


def _unregistered_kills(known: Collection[tuple[str, str | None]], record: bool) -> list[Run]:
    """Return the sessions that were killed before any hook saw them. Their flags are lost."""
    runs = []
    for agent, store, file in abandoned_process_files():
        if (agent, file.session_id) not in known:
            started = min(max(0, file.started_ms / 1000), time.time())
            run = Run(
                process=f"{file.pid}:{int(started)}:unknown",
                agent=agent,
                session_id=file.session_id,
                source="discovery",
                directory=file.directory or "",
                store=store,
                flags_known=False,
                started=log.timestamp(started),
            )
            runs.append(run)
            if record:
                with suppress(OSError):
                    record_start(run)
    return runs


def _note_kills(events: Sequence[Event], found: Sequence[Conversation]) -> None:
    """Record the kills that were found, so that they are no part of next week's wave."""
    noted = {event.process for event in events if event.event == "gone"}
    killed = (process_of(each.run) for each in found if each.has_died and not each.run.ended)
    fresh = [process for process in killed if process not in noted and process.endswith(boot_id())]
    with suppress(OSError):
        for process in dict.fromkeys(fresh[:_MOST_NOTICES]):
            log.append("gone", process=process)
