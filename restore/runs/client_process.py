"""Find what a running client's processes tell about its run."""

import os
from typing import NamedTuple

from cly.restore.agents.client import Client
from cly.restore.agents.flags import CommandLine
from cly.restore.agents.registry import client_arguments
from cly.store.system.process_identity import ProcessId, identify
from cly.store.system.processes import arguments_of, children_of, parent_of, program_name

_WRAPPER_DEPTH = 4


class ClientProcess(NamedTuple):
    pid: int  # of the outermost process: npm's wrappers start the client proper as a child
    line: CommandLine
    executable: str
    wrapper: list[str]


def find_client(client: Client, pid: int) -> ClientProcess | None:
    """Return the client that this process belongs to, if its command line shows one."""
    argv = arguments_of(pid)
    arguments = client_arguments(client, argv)
    if arguments is None or (client.hides_arguments and not arguments):
        return None
    line = client.parse(arguments)
    outer = arguments_of(parent := parent_of(pid))
    is_job = client.is_headless(line, {})
    if not is_job and client_arguments(client, outer) is not None:
        return find_client(client, parent)
    program = argv[len(argv) - len(arguments) - 1]
    executable = program if os.path.isabs(program) else ""
    return ClientProcess(pid, line, executable, _caffeinate(client, pid, outer))


def own_processes(client: Client, process: ProcessId) -> list[ProcessId]:
    """Return the run's process, and the copies of the client that it started."""
    found, level = [process], [process.pid]
    is_reached = _is_copy(client, process.pid)
    for _ in range(_WRAPPER_DEPTH):
        children = [child for pid in level for child in children_of(pid)]
        copies = [child for child in children if _is_copy(client, child)]
        found += filter(None, map(identify, copies))
        is_reached = is_reached or bool(copies)
        level = copies if is_reached else children  # through a user's script, or cmd.exe
    return found


def _is_copy(client: Client, pid: int) -> bool:
    arguments = client_arguments(client, arguments_of(pid))
    return arguments is not None and not client.is_headless(client.parse(arguments), {})


def _caffeinate(client: Client, pid: int, outer: list[str]) -> list[str]:
    """Return the wrapper that keeps a Mac awake.

    It becomes the client, and stays on as its child.
    """
    for argv in (outer, *map(arguments_of, children_of(pid))):
        if argv and program_name(argv[0]) == "caffeinate":
            for index in range(1, len(argv)):
                if client_arguments(client, argv[index:]) is not None:
                    return argv[:index]
    return []
