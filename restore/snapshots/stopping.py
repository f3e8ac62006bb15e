"""Stop running agents together with what they started, and never a shared daemon."""

import os
import signal
import time
from collections.abc import Sequence

from cly.restore.agents.registry import client_for, recognise
from cly.restore.runs.fold import Run
from cly.store.system import processes
from cly.store.system.process_identity import ProcessId, identify

_KILL_SECONDS = 10.0


def family_of(run: Run) -> list[ProcessId]:
    """Return the run's process first, then its descendants."""
    family = [run.identity]
    for parent in family:  # The list grows as it is walked.
        found = map(identify, processes.children_of(parent.pid))
        children = [child for child in found if child and not _is_shared(run, child.pid)]
        if parent.is_alive():  # Otherwise these may be the children of the PID's next holder.
            family += [child for child in children if child not in family]
    return family


def encloses_this_process(runs: Sequence[Run]) -> Run | None:
    above = {os.getpid(), *processes.ancestors(os.getpid())}
    return next((run for run in runs if run.identity.pid in above), None)


def stop(targets: Sequence[ProcessId], *, wait: float, force: bool) -> list[ProcessId]:
    """Return those that are still running."""
    _send(targets, "SIGTERM")
    _send(targets, "SIGCONT")  # A suspended agent cannot act on the first.
    survivors = _await_end(targets, wait)
    if survivors and force:
        _send(survivors, "SIGKILL")
        survivors = _await_end(survivors, _KILL_SECONDS)
    return survivors


def _is_shared(run: Run, pid: int) -> bool:
    argv = processes.arguments_of(pid)
    # A daemon's file need not be named like its client.
    client, arguments = recognise(argv) or (client_for(run.agent), argv[1:])
    return client.is_shared(client.parse(arguments))


def _send(targets: Sequence[ProcessId], name: str) -> None:
    number = getattr(signal, name, None)
    for target in targets if number else ():
        try:
            target.signal(int(number or 0))
        except PermissionError:
            continue  # It is reported as a survivor.


def _await_end(targets: Sequence[ProcessId], wait: float) -> list[ProcessId]:
    deadline = time.monotonic() + wait
    while (alive := [one for one in targets if one.is_alive()]) and time.monotonic() < deadline:
        time.sleep(0.05)
    return alive
