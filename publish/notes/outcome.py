"""Record what became of each note, and keep one note's failure from stopping the others."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Literal

import msgspec

from cly.publish.vault.para_write import WriterTimeout
from cly.store.config.locations import state_home
from cly.store.errors import ClyError, is_disk_full
from cly.store.remotes.errors import StoreUnreachable
from cly.store.system.locks import locked

Status = Literal[
    "created", "updated", "verified", "failed", "would-create", "would-update", "would-verify"
]

_MOST_TIMEOUTS = 3


class NoteOutcome(msgspec.Struct, frozen=True, omit_defaults=True):
    path: str | None
    sessions: list[str]
    status: Status
    code: str = ""
    error: str = ""
    hint: str = ""


def failed(path: str | None, sessions: list[str], error: ClyError | OSError) -> NoteOutcome:
    if isinstance(error, OSError):
        if is_disk_full(error):
            raise error
        hint = "Check the vault and its permissions, then run the command again."
        error = ClyError(f"{error}.", hint=hint, code="io-error")
    return NoteOutcome(path, sessions, "failed", error.code, error.message, error.hint)


def vault_is_silent(outcomes: Sequence[NoteOutcome]) -> bool:
    """Tell whether to give up, rather than wait in vain for every further note."""
    silent = (WriterTimeout.code, StoreUnreachable.code)
    return sum(outcome.code in silent for outcome in outcomes[-_MOST_TIMEOUTS:]) == _MOST_TIMEOUTS


def first_failure(outcomes: Sequence[NoteOutcome]) -> ClyError | None:
    failures = [outcome for outcome in outcomes if outcome.status == "failed"]
    if not failures:
        return None
    first = failures[0]
    others = f" {len(failures) - 1:,} more failed too." if failures[1:] else ""
    return ClyError(first.error + others, hint=first.hint, code=first.code)


def only_note_writer() -> AbstractContextManager[None]:
    """Return the lock that lets one command at a time write notes.

    It is not the library's lock: an upload may take minutes, and captures go on meanwhile.
    """
    busy = ClyError(
        "Another cly command is writing notes.", hint="Try again when it has ended.", code="busy"
    )
    return locked(os.path.join(state_home(), "notes.lock"), wait=60, busy=busy)
