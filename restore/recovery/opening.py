"""Bring the chosen conversations back, each in a window, and each only once."""

import sqlite3
import time
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, structs

from cly.restore.recovery.plan import Recovery, plan_recoveries
from cly.restore.recovery.states import Conversation
from cly.restore.recovery.survey import survey
from cly.restore.reopen.opener import put_history_back
from cly.restore.reopen.tickets import open_window, reopening_lock
from cly.restore.runs import log
from cly.restore.terminals.terminal import Terminal
from cly.store.errors import ClyError
from cly.store.library import Library
from cly.store.model import Entry


class Attempt(Struct, frozen=True):
    recovery: Recovery
    result: Literal["opened", "planned", "already-open", "failed"]
    problem: Exception | None = None


def dry_run_recoveries(chosen: Sequence[Recovery], *, fork: bool) -> list[Attempt]:
    return [_obstacle(each, each.conversation, fork) or Attempt(each, "planned") for each in chosen]


def open_recoveries(
    chosen: Sequence[Recovery], terminal: Terminal, *, fork: bool, keep_bypass: bool
) -> list[Attempt]:
    """Open a window for each conversation. One's failure does not stop the others."""
    with reopening_lock():
        # Another `recover` may have been quicker, or the picker may have been open for hours.
        now = {each.key: each for each in survey()}
        return [
            _obstacle(each, now.get(each.conversation.key, each.conversation), fork)
            or _open(each.conversation, terminal, fork, keep_bypass)
            for each in chosen
        ]


def _obstacle(recovery: Recovery, conversation: Conversation, fork: bool) -> Attempt | None:
    if not fork and (conversation.status == "live" or conversation.opening):
        return Attempt(recovery, "already-open")
    return Attempt(recovery, "failed", recovery.problem) if recovery.problem else None


def _open(conversation: Conversation, terminal: Terminal, fork: bool, keep_bypass: bool) -> Attempt:
    def planned() -> Recovery:
        return plan_recoveries([conversation], keep_bypass=keep_bypass, fork=fork, record=False)[0]

    # Afresh: a settings file may have gained a bypass, and so may a history that is put back.
    recovery = planned()
    try:
        if recovery.reopening and isinstance(recovery.history, Entry):
            with Library.open() as library:
                warnings = put_history_back(library, recovery.reopening, recovery.history)
            recovery = planned()
            if one := recovery.reopening:
                recovery = structs.replace(recovery, reopening=one.noting(warnings))
        if not recovery.reopening:
            return Attempt(recovery, "failed", recovery.problem)
        asked = log.timestamp(time.time())
        open_window(terminal, recovery.reopening, recovery.title)
    except (ClyError, OSError, sqlite3.OperationalError) as error:
        return Attempt(recovery, "failed", error)
    if not fork:
        log.append(
            "restoring",
            agent=conversation.run.agent,
            session_id=conversation.session_id,
            started=asked,
        )
    return Attempt(recovery, "opened")
