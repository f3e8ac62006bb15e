"""Reopening one conversation: checking that it can start, and starting it here."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from cly.restore.agents.client import is_session_id
from cly.restore.agents.registry import client_for
from cly.restore.launch.launcher import Start, Warn, find_executable, given_environment, launch
from cly.restore.launch.profiles import Profile, find_profile, profile_for, require_profile
from cly.store.errors import ClyError


class Reopening(NamedTuple):
    """A checked command. The profile adds its environment to it, and never its flags."""

    agent: str
    session_id: str | None  # None for a new conversation, such as a fork
    profile: str  # empty for the plain agent, where its name is a profile on another store
    executable: str
    arguments: Sequence[str]
    directory: str
    store: str
    wrapper: Sequence[str] = ()
    forked_from: str | None = None
    notes: Sequence[str] = ()  # shown in the window, before the agent starts

    @property
    def command(self) -> list[str]:
        return [*self.wrapper, self.executable, *self.arguments]

    def noting(self, notes: Sequence[str]) -> "Reopening":
        return self._replace(notes=[*self.notes, *notes])


def resume_command(agent: str, session_id: str) -> list[str] | None:
    """What a person would type to continue the conversation; None where cly knows no way."""
    client = client_for(agent)
    arguments = client.resume_arguments(session_id, [])
    return [client.programs[0], *arguments] if arguments else None


def resume_arguments(
    agent: str, session_id: str, flags: Sequence[str] = (), *, fork: bool = False
) -> list[str]:
    client = client_for(agent)
    if not is_session_id(session_id):
        raise ClyError(f"{session_id!r} is not a session id.", code="not-resumable")
    arguments = (client.fork_arguments if fork else client.resume_arguments)(session_id, flags)
    if arguments is None:
        raise ClyError(
            f"cly knows no way to {'fork' if fork else 'resume'} a conversation of {agent}.",
            hint="`cly handoff` continues it in a new one.",
            code="not-resumable",
        )
    return arguments


def plan_reopening(
    agent: str,
    session_id: str | None,
    arguments: Sequence[str],
    directory: str,
    *,
    store: str = "",
    profile: str = "",
    executable: str = "",
) -> Reopening:
    """Check the profile, the executable and the directory. Add the rest with `_replace`.

    `executable` is the one that ran before. It serves only where the profile's is not found.
    """
    chosen = require_profile(profile) if profile else profile_for(agent, store)
    if chosen.kind != agent:
        message = f"Profile {chosen.name} starts {chosen.kind} here, not {agent}."
        raise ClyError(message, hint="See `cly profile list`.", code="profile-mismatch")
    env = chosen.environment(os.environ, store)
    try:
        found = find_executable(chosen.expand(chosen.bin, env), env)
    except ClyError:
        if not os.path.isfile(executable):
            raise
        found = find_executable(executable, env)
    if not (os.path.isabs(directory) and os.path.isdir(directory)):
        hint = "Create it again, or say where it is now (a snapshot takes --map-dir OLD=NEW)."
        message = f"The directory {directory} does not exist."
        raise ClyError(message, hint=hint, code="directory-missing")
    name = chosen.name if find_profile(chosen.name) == chosen else ""
    store = chosen.client.store(env)
    return Reopening(agent, session_id, name, found, list(arguments), directory, store)


def run_here(reopening: Reopening, warn: Warn) -> int:
    """Start it in this terminal, tracked. On Unix this does not return."""
    return launch(start_of(reopening, warn), warn)


def start_of(reopening: Reopening, warn: Warn) -> Start:
    """Changes to the conversation's directory."""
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
