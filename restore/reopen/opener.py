"""Bringing the chosen conversations back, each in a window, and each only once."""

import sqlite3
import time
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, structs

from cly.restore.launch.tickets import open_window, reopening_lock
from cly.restore.recovery.states import Conversation
from cly.restore.recovery.survey import survey
from cly.restore.reopen.plan import Comeback, plan_comebacks
from cly.restore.reopen.start import Reopening
from cly.restore.runs import log
from cly.restore.terminals.terminal import Terminal
from cly.store.errors import ClyError
from cly.store.model import Entry


class Attempt(Struct, frozen=True):
    comeback: Comeback
    result: Literal["opened", "planned", "already-open", "failed"]
    problem: Exception | None = None


def rehearse(chosen: Sequence[Comeback], *, fork: bool) -> list[Attempt]:
    return [_obstacle(each, each.conversation, fork) or Attempt(each, "planned") for each in chosen]


def bring_back(
    chosen: Sequence[Comeback], terminal: Terminal, *, fork: bool, keep_bypass: bool
) -> list[Attempt]:
    """One conversation's failure does not stop the others."""
    with reopening_lock():
        # Another `recover` may have been quicker, or the picker may have been open for hours.
        now = {each.key: each for each in survey()}
        return [
            _obstacle(each, now.get(each.conversation.key, each.conversation), fork)
            or _open(each.conversation, terminal, fork, keep_bypass)
            for each in chosen
        ]


def put_history_back(history: Entry, reopening: Reopening) -> list[str]:
    """The archived copy takes the place of one that the agent has deleted. Returns warnings."""
    from pathlib import Path

    from cly.restore.transplant.revive import revive
    from cly.store.library import Library

    agent, session_id = history.session.agent, history.session.session_id
    with Library.open() as library:
        store, directory = Path(reopening.store), reopening.directory
        done = revive(library, agent, session_id, store=store, directory=directory, entry=history)
    return done.warnings


def _obstacle(comeback: Comeback, conversation: Conversation, fork: bool) -> Attempt | None:
    if not fork and (conversation.status == "live" or conversation.opening):
        return Attempt(comeback, "already-open")
    return Attempt(comeback, "failed", comeback.problem) if comeback.problem else None


def _open(conversation: Conversation, terminal: Terminal, fork: bool, keep_bypass: bool) -> Attempt:
    def planned() -> Comeback:
        return plan_comebacks([conversation], keep_bypass=keep_bypass, fork=fork, record=False)[0]

    # Afresh: a settings file may have gained a bypass, and so may a history that is put back.
    comeback = planned()
    try:
        if comeback.reopening and isinstance(comeback.history, Entry):
            warnings = put_history_back(comeback.history, comeback.reopening)
            comeback = planned()
            if one := comeback.reopening:
                comeback = structs.replace(comeback, reopening=one.noting(warnings))
        if not comeback.reopening:
            return Attempt(comeback, "failed", comeback.problem)
        asked = log.timestamp(time.time())
        open_window(terminal, comeback.reopening, comeback.title)
    except (ClyError, OSError, sqlite3.OperationalError) as error:
        return Attempt(comeback, "failed", error)
    if not fork:
        log.append(
            "restoring",
            agent=conversation.run.agent,
            session_id=conversation.session_id,
            started=asked,
        )
    return Attempt(comeback, "opened")
