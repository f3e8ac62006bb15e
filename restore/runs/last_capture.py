"""Capturing a session that has just ended, in a process that nobody waits for."""

import os
import sys
import time

from cly.store.config.switches import switch
from cly.store.system.own_command import own_command

_DETACHED_PROCESS_GROUP = 0x00000008 | 0x00000200
_LAST_WRITES_SECONDS = 1.0  # An agent still appends to its transcript after the hook.


def capture_detached(agent: str, store: str, transcript: str) -> None:
    if switch("CLY_HOOK_CAPTURE") is False or not store:
        return
    command = own_command("_capture", agent, store, transcript)
    if sys.platform == "win32":
        from subprocess import DEVNULL, Popen

        flags = _DETACHED_PROCESS_GROUP
        Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, creationflags=flags)
        return
    # An agent waits until the hook's output is closed, and ends the hook's process group.
    silence = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in (0, 1, 2)]
    try:
        os.posix_spawn(command[0], command, os.environ, file_actions=silence, setsid=True)
    except NotImplementedError:
        os.posix_spawn(command[0], command, os.environ, file_actions=silence, setpgroup=0)


def capture_ended(agent: str, store: str, transcript: str) -> None:
    """Capture the session that has ended. The detached process runs this."""
    from cly.ingest.capture import Request, capture
    from cly.restore.brief.consent import briefed_agents
    from cly.restore.brief.delivery import prepare
    from cly.store.library import Library

    time.sleep(_LAST_WRITES_SECONDS)
    source = transcript or store
    if os.path.exists(source):  # A window in which nothing was said leaves no transcript.
        with Library.open() as library:
            capture(library, Request(agents=(agent,), sources=(source,)))
            if briefed_agents():
                prepare(library)
