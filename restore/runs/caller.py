"""The agent that started this process, as a hook or as an MCP server."""

import os

from cly.restore.agents.registry import recognise
from cly.store.system.process_identity import identify
from cly.store.system.processes import arguments_of, environment_of, parent_of, program_name

_BETWEEN = ("sh", "bash", "dash", "zsh", "fish", "ksh", "env", "cmd", "powershell", "pwsh", "cly")


def calling_process() -> int:
    """Return the nearest ancestor that is not one of the shells through which hooks are run."""
    pid = os.getppid()
    for _ in range(5):
        argv = arguments_of(pid)
        if not argv or program_name(argv[0]) not in _BETWEEN or recognise(argv):
            break
        pid = parent_of(pid)
    return pid


def calling_session() -> str | None:
    """Return the id of the calling agent's conversation. It changes, as after /clear."""
    pid = calling_process()
    found, process = recognise(arguments_of(pid)), identify(pid)
    if not (found and process):
        return None
    client, arguments = found
    if client.is_shared(line := client.parse(arguments)):
        return None
    held = client.held([process], client.store(environment_of(pid)))
    return held.session_id or client.named_session(line)
