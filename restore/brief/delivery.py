"""Give the brief to an agent that is waiting for its hook: in time, or not at all."""

import json
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from cly.restore.brief.changed_files import changed_files, edited_by
from cly.restore.brief.choosing import checkout_top, choose, project_sessions
from cly.restore.brief.wording import brief_text
from cly.store.caches.catalog import FILE
from cly.store.library import Library
from cly.store.model import Entry

T = TypeVar("T")

_SECONDS = 2.0
_FILES_SECONDS = 1.0
_INDEXING_SECONDS = 0.05
_BACKGROUND_SECONDS = 60.0


def give_brief(directory: str, session_id: str) -> None:
    """Print the brief in the form that every agent with hooks takes as context."""
    if text := _within(_SECONDS, lambda: _text(directory, session_id)):
        output = {"hookEventName": "SessionStart", "additionalContext": text}
        sys.stdout.write(json.dumps({"hookSpecificOutput": output}) + "\n")
        sys.stdout.flush()


def prepare(library: Library) -> None:
    """Index tool calls while nobody waits, so that the next brief knows who edited what."""
    from cly.ingest.activity.index import Activity

    with Activity(library) as activity:
        activity.update(seconds=_BACKGROUND_SECONDS)


def _text(directory: str, session_id: str) -> str:
    with Library.open() as library:
        if not (library.cache_folder / FILE).exists():  # Building it could take minutes.
            return ""
        entries = project_sessions(library.catalog, directory, session_id)
        edited = _within(_FILES_SECONDS, lambda: _edited(directory, entries)) if entries else None
        return brief_text(choose(library.catalog, entries, edited or {}))


def _edited(directory: str, entries: list[Entry]) -> dict[str, list[str]]:
    top = checkout_top(directory)
    if not (files := changed_files(top) if top else []):
        return {}
    with Library.open() as library:
        return edited_by(library, entries, files, _INDEXING_SECONDS)


def _within(seconds: float, work: Callable[[], T]) -> T | None:
    """Return the work's result, or None if it fails or is late. It then ends with the process."""
    results: list[T] = []

    def attempt() -> None:
        with suppress(Exception):  # `cly brief` shows the failure.
            results.append(work())

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    return results[0] if results else None
