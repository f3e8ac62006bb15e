"""Match the conversations that a daemon hosts with the windows that show them."""

from collections.abc import Sequence

from cly.restore.runs.events import Event
from cly.restore.runs.fold import Run
from cly.store.system.process_identity import ProcessId
from cly.store.system.unicode_paths import same_path


def bind_hosted(running: Sequence[Run], events: Sequence[Event]) -> None:
    """Give each window without a conversation the one that its daemon's hook has reported.

    The hook names no window, only a store, a directory and a time. Windows that share those are
    matched only where they would reopen alike, so that a wrong pair changes nothing.
    """
    hosted = _hosted(events, running)
    unbound = sorted((run for run in running if not run.session_id), key=lambda run: run.started)
    while hosted and unbound:
        windows = [run for run in unbound if _is_same_place(run, unbound[0])]
        unbound = [run for run in unbound if run not in windows]
        first = windows[0]
        found = [one for one in hosted if _is_same_place(first, one) and one.ts >= first.started]
        if len(windows) == 1:
            found = found[-1:]  # It has left the earlier ones.
        are_alike = len({(run.profile, run.flags, run.dropped) for run in windows}) == 1
        for event in found if are_alike and len(found) <= len(windows) else ():
            if free := [run for run in windows if not run.session_id and run.started <= event.ts]:
                free[-1].session_id, free[-1].transcript = event.session_id, event.transcript


def _hosted(events: Sequence[Event], running: Sequence[Run]) -> list[Event]:
    """Return the start of each conversation that only a living daemon holds, the oldest first."""
    starts: dict[tuple[str, str | None], Event] = {}
    for event in events:
        if event.event in ("hosted", "released"):
            starts.pop((event.agent, event.session_id), None)
        if event.event == "hosted":
            starts[event.agent, event.session_id] = event
    for run in running:
        starts.pop((run.agent, run.session_id), None)
    return [
        event
        for event in starts.values()
        if (daemon := ProcessId.parse(event.process)) and daemon.is_alive()
    ]


def _is_same_place(run: Run, other: Run | Event) -> bool:
    is_same_store = run.agent == other.agent and run.store == other.store
    return is_same_store and same_path(run.directory, other.directory)
