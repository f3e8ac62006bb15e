"""Carry out a reopening: put its history back, and start it in this terminal."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from cly.restore.agents.profiles import Profile, require_profile
from cly.restore.launch.launcher import Start, Warn, given_environment, launch
from cly.restore.reopen.plan import Reopening

if TYPE_CHECKING:
    from cly.store.library import Library
    from cly.store.model import Entry


def put_history_back(library: "Library", one: Reopening, entry: "Entry | None" = None) -> list[str]:
    """Put the archived copy in place of one that the agent has deleted, and return warnings."""
    from cly.restore.transplant.putting_back import put_back

    session_id = one.session_id or one.forked_from or ""
    return put_back(
        library, one.agent, session_id, store=Path(one.store), directory=one.directory, entry=entry
    ).warnings


def run_here(reopening: Reopening, warn: Warn) -> int:
    """Start it in this terminal, tracked. On Unix this does not return."""
    return launch(start_of(reopening, warn), warn)


def start_of(reopening: Reopening, warn: Warn) -> Start:
    """Return what to start, and change to the conversation's directory."""
    agent = reopening.agent
    profile = require_profile(reopening.profile) if reopening.profile else Profile(agent, agent, "")
    env = profile.environment(given_environment(), reopening.store)
    for name in profile.client.session_variables:
        env.pop(name, None)
    os.chdir(reopening.directory)
    env["PWD"] = reopening.directory
    for note in reopening.notes:
        warn(note)
    return Start(
        profile.client,
        reopening.profile,
        reopening.executable,
        reopening.arguments,
        env,
        reopening.wrapper,
        reopening.forked_from,
    )
