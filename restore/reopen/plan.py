"""Deciding how a conversation comes back: its command, and what that leaves out."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from cly.restore.agents.client import Client, Place
from cly.restore.agents.flags import flag_words
from cly.restore.agents.registry import client_for
from cly.restore.agents.replay import Replay, replay
from cly.restore.launch.launcher import find_executable
from cly.restore.recovery.histories import History, locate
from cly.restore.recovery.states import Conversation
from cly.restore.recovery.titles import titles
from cly.restore.reopen.start import Reopening, plan_reopening, resume_arguments
from cly.restore.runs.fold import Run
from cly.store.errors import ClyError
from cly.store.system.processes import has_lost_terminal


class Comeback(Struct, frozen=True, gc=False):
    """`reopening` is None exactly when there is a `problem`."""

    conversation: Conversation
    title: str
    history: History | None
    reopening: Reopening | None
    problem: ClyError | None
    dropped: Sequence[str] = ()  # by name

    @property
    def remark(self) -> str:
        """What is unusual about its status."""
        conversation, run = self.conversation, self.conversation.run
        if conversation.opening:
            return "a window is opening"
        if conversation.status == "live" and has_lost_terminal(pid := run.identity.pid):
            return f"its window is gone; end process {pid} to recover it"
        if conversation.has_died and run.outcome == "unknown":
            return f"unknown end reason {run.reason!r}, counted as a crash"
        if conversation.has_died and self.problem:
            return self.problem.message
        if conversation.has_died and run.launch_failed:
            return f"the last attempt failed: {run.launch_failed}"
        if conversation.has_died and conversation.is_hosted and run.ended:
            return "ended with its daemon, or was closed"
        return "a fork" if run.forked_from else ""


def plan_comebacks(
    chosen: Sequence[Conversation],
    *,
    keep_bypass: bool = False,
    fork: bool = False,
    record: bool = True,
) -> list[Comeback]:
    histories = locate(chosen)
    named = titles(chosen, histories, record=record)
    planner = Planner(keep_bypass=keep_bypass, fork=fork)
    comebacks = []
    for each in chosen:
        history, title = histories.get(each.key), named.get(each.key, "")
        try:
            if not history:
                raise no_history(each.session_id)
            reopening, dropped = planner.plan(each.run, each.session_id, history)
            comebacks.append(Comeback(each, title, history, reopening, None, dropped))
        except ClyError as error:
            comebacks.append(Comeback(each, title, history, None, error))
    return comebacks


def no_history(session_id: str) -> ClyError:
    return ClyError(
        "It has no history: nothing was said in it, or the agent has deleted it.",
        hint=f"`cly forget {session_id}` takes it off the list.",
        code="history-missing",
    )


class Planner:
    """Many runs share a profile, a directory and flags, so each is checked once."""

    def __init__(self, *, keep_bypass: bool, fork: bool) -> None:
        self._keep_bypass, self._fork = keep_bypass, fork
        self._checked: dict[tuple[str, ...], Reopening] = {}
        self._replays: dict[tuple[object, ...], Replay] = {}

    def plan(self, run: Run, session_id: str, history: History) -> tuple[Reopening, list[str]]:
        """The reopening, and the names of the flags that it drops."""
        replayed = self._replay(run, history)
        unknown = list(dict.fromkeys([*run.dropped, *replayed.unknown]))
        notes = self._notes(run, replayed.bypass, unknown)
        wrapper = run.wrapper
        if wrapper and not _is_installed(wrapper[0]):
            notes.append(f"Started without {wrapper[0]}, which was not found.")
            wrapper = ()
        reopening = self._check(run)._replace(
            session_id=None if self._fork else session_id,
            arguments=resume_arguments(run.agent, session_id, replayed.flags, fork=self._fork),
            wrapper=wrapper,
            forked_from=session_id if self._fork else run.forked_from,
            notes=notes,
        )
        return reopening, ([] if self._keep_bypass else replayed.bypass) + unknown

    def _replay(self, run: Run, history: History) -> Replay:
        client, place = client_for(run.agent), Place(run.directory, run.store)
        flags = _flags_in_force(client, run, history, place)
        key = (run.agent, place, flags)
        if key not in self._replays:
            self._replays[key] = replay(client, flags, place, keep_bypass=self._keep_bypass)
        return self._replays[key]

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

    def _notes(self, run: Run, bypass: Sequence[str], unknown: Sequence[str]) -> list[str]:
        notes = []
        if bypass and self._keep_bypass:
            notes.append(f"Permission checks are off, as before: {', '.join(bypass)}.")
        elif bypass:
            notes.append(f"Dropped the permission bypass: {', '.join(bypass)}.")
        if unknown:
            notes.append(f"Dropped flags that cly does not know or store: {', '.join(unknown)}.")
        if not run.flags_known:
            notes.append("Its flags were never seen, so none is replayed.")
        return notes


def _flags_in_force(client: Client, run: Run, history: History, place: Place) -> tuple[str, ...]:
    """A bypass that was given by no known flag must be seen too: a resume may inherit it."""
    if isinstance(history, str) and type(client).current_options is not Client.current_options:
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
