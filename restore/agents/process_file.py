"""Read the file `sessions/PID.json`, in which Claude Code and Qwen Code name their conversation."""

import json
import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

from cly.restore.agents.client import Held, is_session_id
from cly.store.system.process_identity import ProcessId

_START_SLACK_MS = 2000


class ProcessFile(NamedTuple):
    pid: int
    session_id: str
    directory: str | None
    interactive: bool
    ticks: str  # on Linux, the start of the process
    started_ms: float

    def describes(self, process: ProcessId) -> bool:
        """Return whether the file belongs to this process.

        The file outlives a client that was killed, and the PID may be another's by now.
        """
        if sys.platform == "linux":
            return self.ticks in (str(process.start), f"{process.boot}:{process.start}")
        return self.started_ms > process.start - _START_SLACK_MS


def read_process_file(store: str, pid: int) -> ProcessFile | None:
    path = os.path.join(store, "sessions", f"{pid}.json")
    try:
        if not os.path.isfile(path):
            return None
        with open(path, "rb") as file:
            fields = json.loads(file.read(1 << 16))
        interactive = fields.get("kind", "tui") in ("interactive", "tui")
        found = ProcessFile(
            pid,
            fields["sessionId"],
            fields["cwd"] if isinstance(fields.get("cwd"), str) else None,
            interactive and fields.get("entrypoint", "cli") == "cli",
            str(fields.get("procStart")),
            float(fields.get("startedAt", 0)),
        )
        return found if is_session_id(found.session_id) else None
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return None


def held_by_process_file(processes: Sequence[ProcessId], store: str) -> Held:
    for process in processes:
        file = read_process_file(store, process.pid)
        if file and file.describes(process):
            return Held(file.session_id, file.directory, True, not file.interactive)
    return Held()
