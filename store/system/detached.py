"""Starting a cly command that nobody waits for, and finding it again."""

import os
import sys
from contextlib import suppress

from cly.store.system.files import create_private, make_private_folder, remove_file
from cly.store.system.own_command import own_command
from cly.store.system.process_identity import ProcessId, identify

_DETACHED_PROCESS_GROUP = 0x00000008 | 0x00000200
_FOLDER = "detached"
_started: list[int] = []


def start_detached(state: str, *arguments: str) -> None:
    """Start a command, and note its process in the state folder in place of those that ended."""
    process, folder = identify(_spawn(own_command(*arguments))), os.path.join(state, _FOLDER)
    for name, noted in _notes(state).items():
        if not noted.is_alive():
            remove_file(os.path.join(folder, name))
    if process:
        make_private_folder(folder)
        create_private(os.path.join(folder, str(process).replace(":", "_"))).close()


def running_detached(state: str) -> list[ProcessId]:
    return [process for process in _notes(state).values() if process.is_alive()]


def _notes(state: str) -> dict[str, ProcessId]:
    try:
        names = os.listdir(os.path.join(state, _FOLDER))
    except FileNotFoundError:
        return {}
    return {name: found for name in names if (found := ProcessId.parse(name.replace("_", ":")))}


def _spawn(command: list[str]) -> int:
    """Start it in a session of its own and without our output, which a caller may be reading."""
    if sys.platform == "win32":
        from subprocess import DEVNULL, Popen

        flags = _DETACHED_PROCESS_GROUP
        child = Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, creationflags=flags)
        return child.pid
    _started[:] = filter(_is_running, _started)  # A server would otherwise gather zombies.
    silence = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1, 2)]
    try:
        pid = os.posix_spawn(command[0], command, os.environ, file_actions=silence, setsid=True)
    except NotImplementedError:
        pid = os.posix_spawn(command[0], command, os.environ, file_actions=silence, setpgroup=0)
    _started.append(pid)
    return pid


def _is_running(pid: int) -> bool:
    if sys.platform != "win32":
        with suppress(ChildProcessError):
            return os.waitpid(pid, os.WNOHANG)[0] == 0
    return False
