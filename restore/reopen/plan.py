"""Plan the reopening of a conversation: its checked command, and what that leaves out."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from cly.ingest.agents.catalog import can
from cly.restore.agents.client import Client, Place, is_session_id
from cly.restore.agents.flags import flag_words
from cly.restore.agents.profiles import find_profile, profile_for, require_profile
from cly.restore.agents.registry import client_for
from cly.restore.launch.launcher import find_executable
from cly.restore.reopen.bypass import Replay, Trust, replay
from cly.restore.runs.fold import Run
from cly.store.errors import ClyError


class Reopening(NamedTuple):
    """This is a checked command. The profile adds its environment to it, and never its flags."""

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


class Planned(NamedTuple):
    reopening: Reopening
    dropped: list[str]  # the flags that it leaves out, by name
    bypass: bool  # Its flags switch permission checks off.


class Planner:
    """A planner decides how runs reopen. Many share a profile and flags, so it remembers."""

    def __init__(self, *, fork: bool = False) -> None:
        self._fork = fork
        self._checked: dict[tuple[str, ...], Reopening] = {}
        self._replays: dict[tuple[object, ...], Replay] = {}

    def plan(
        self, run: Run, session_id: str | None, trust: Trust, history: object = None
    ) -> Planned:
        """Plan to continue `session_id` as `run` held it, or without one to open a new window.

        Where `history` is the path of the agent's own file, a bypass that it records counts too.
        """
        client, place = client_for(run.agent), Place(run.directory, run.store)
        key = (run.agent, place, flags := _flags_in_force(client, run, history, place), trust)
        if key not in self._replays:
            self._replays[key] = replay(client, flags, place, trust)
        replayed = self._replays[key]
        unknown = list(dict.fromkeys([*run.dropped, *replayed.unknown]))
        notes = _notes(run, replayed._replace(unknown=unknown), trust)
        wrapper, arguments = run.wrapper, replayed.flags
        if wrapper and not _is_installed(wrapper[0]):
            notes.append(f"Started without {wrapper[0]}, which was not found.")
            wrapper = ()
        checked = self._check(run)
        if session_id:
            arguments = resume_arguments(run.agent, session_id, arguments, fork=self._fork)
        reopening = checked._replace(
            session_id=None if self._fork else session_id,
            arguments=arguments,
            wrapper=wrapper,
            forked_from=session_id if self._fork else run.forked_from,
            notes=notes,
        )
        dropped = [*([] if trust.bypass else replayed.bypass), *replayed.untrusted, *unknown]
        return Planned(reopening, dropped, trust.bypass and bool(replayed.bypass))

    def _check(self, run: Run) -> Reopening:
        key = (run.agent, run.store, run.profile, run.executable)
        if key not in self._checked or not os.path.isdir(run.directory):
            self._checked[key] = plan_reopening(
                run.agent,
                None,
                (),
                run.directory,
                store=run.store,
                profile=run.profile,
                executable=run.executable,
            )
        return self._checked[key]._replace(directory=run.directory)


def _notes(run: Run, replayed: Replay, trust: Trust) -> list[str]:
    """Say how the flags differ from those that the run had."""
    bypass, untrusted, unknown = map(", ".join, replayed[1:])
    notes = []
    if bypass and trust.bypass:
        notes.append(f"Permission checks are bypassed ({bypass}).")
    elif bypass:
        notes.append(f"Dropped the permission bypass: {bypass}; --keep-bypass replays that.")
    if untrusted:
        notes.append(f"Without {untrusted}; --keep-bypass replays that.")
    if unknown:
        notes.append(f"Dropped flags that cly does not know or store: {unknown}.")
    if not run.flags_known:
        notes.append("Its flags and permissions are unknown, so it gets the agent's defaults.")
    return notes


def _flags_in_force(client: Client, run: Run, history: object, place: Place) -> tuple[str, ...]:
    """Return the flags, with any bypass that only the history shows: a resume may inherit it."""
    if isinstance(history, str) and can(client.agent, "records-options"):
        with suppress(OSError):
            given = client.parse(run.flags).options
            current = client.current_options(given, history, run.started, place)
            if client.bypasses(current, place) and not client.bypasses(given, place):
                return tuple(flag_words(current))
    return run.flags


def _is_installed(program: str) -> bool:
    try:
        return bool(find_executable(program, os.environ))
    except ClyError:
        return False
