"""Capturing a session that has just ended, in a process that nobody waits for."""

import os
import time

from cly.store.config.locations import state_home
from cly.store.config.switches import switch
from cly.store.system.detached import start_detached

_LAST_WRITES_SECONDS = 1.0  # An agent still appends to its transcript after the hook.


def capture_detached(agent: str, store: str, transcript: str) -> None:
    """Start the capture. An agent waits for its hook's output, and ends its process group."""
    if switch("CLY_HOOK_CAPTURE") is not False and store:
        start_detached(state_home(), "_capture", agent, store, transcript)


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
