"""Find the agent that started this process, as a hook or as an MCP server."""

import os
import sys

from cly.restore.agents.registry import recognise
from cly.store.system.process_identity import identify
from cly.store.system.processes import arguments_of, environment_of, parent_of, program_name

_BETWEEN = ("sh", "bash", "dash", "zsh", "fish", "ksh", "env", "cmd", "powershell", "pwsh", "cly")


def calling_process() -> int:
    """Return the nearest ancestor that does more than pass this command on."""
    pid = os.getppid()
    for _ in range(8):
        argv = arguments_of(pid)
        if not argv or not _passes_on(argv) or recognise(argv):
            break
        pid = parent_of(pid)
    return pid


def _passes_on(argv: list[str]) -> bool:
    """Return whether this is a shell, or the `python.exe` of a Windows virtual environment.

    That one starts the real Python with its own arguments, and waits for it.
    """
    return program_name(argv[0]) in _BETWEEN or argv[1:] == sys.orig_argv[1:]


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
