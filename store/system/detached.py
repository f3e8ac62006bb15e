"""Starting a cly command that nobody waits for."""

import os
import sys
from contextlib import suppress

from cly.store.system.own_command import own_command

_DETACHED_PROCESS_GROUP = 0x00000008 | 0x00000200
_started: list[int] = []


def start_detached(*arguments: str) -> None:
    """Start a command in a session of its own and without our output.

    A caller may be reading that output.
    """
    command = own_command(*arguments)
    if sys.platform == "win32":
        from subprocess import DEVNULL, Popen

        flags = _DETACHED_PROCESS_GROUP
        Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, creationflags=flags)
        return
    _started[:] = filter(_is_running, _started)  # A server would otherwise gather zombies.
    silence = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1, 2)]
    try:
        pid = os.posix_spawn(command[0], command, os.environ, file_actions=silence, setsid=True)
    except NotImplementedError:
        pid = os.posix_spawn(command[0], command, os.environ, file_actions=silence, setpgroup=0)
    _started.append(pid)


def _is_running(pid: int) -> bool:
    if sys.platform != "win32":
        with suppress(ChildProcessError):
            return os.waitpid(pid, os.WNOHANG)[0] == 0
    return False
