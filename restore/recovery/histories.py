"""Find a registered conversation's history: in its agent's store, or only in the library."""

import os
from collections.abc import Sequence
from contextlib import suppress

from cly.restore.recovery.states import Conversation, Key
from cly.restore.runs.inventory import find_histories
from cly.store.config.locations import library_home
from cly.store.errors import ClyError
from cly.store.model import Entry

History = str | Entry  # the agent's own file, or the archived session


def locate(found: Sequence[Conversation]) -> dict[Key, History]:
    """Return each conversation's history. One in which nothing was said has none."""
    histories: dict[Key, History] = {
        each.key: each.run.transcript for each in found if _has_content(each.run.transcript)
    }
    elsewhere = [each for each in found if each.key not in histories]
    paths = find_histories(each.run for each in elsewhere)
    for each in elsewhere:
        if path := paths.get((each.run.agent, each.run.store, each.session_id)):
            histories[each.key] = path
    missing = archived([each.key for each in elsewhere if each.key not in histories])
    return histories | {key: entry for key, entry in missing.items() if entry.session.native}


def archived(keys: Sequence[Key]) -> dict[Key, Entry]:
    if not (keys and _has_library()):
        return {}
    from cly.store.library import Library

    with Library.open() as library:
        catalog = library.catalog
        found = {key: copies[0] for key in keys if (copies := catalog.copies(*key))}
        return {key: catalog.labels.apply(entry) for key, entry in found.items()}


def chosen_titles(keys: Sequence[Key]) -> dict[Key, str]:
    """Return the titles that `cly rename` gave, for the conversations that have one."""
    if not (keys and _has_library()):
        return {}
    from cly.store.library import Library

    # A damaged library must not keep anyone from getting their windows back.
    with suppress(ClyError), Library.open() as library:
        labels = library.catalog.labels
        return {key: title for key in keys if (title := labels.chosen_title(*key))}
    return {}


def _has_library() -> bool:
    return os.path.isdir(os.path.join(library_home(), ".git"))


def _has_content(path: str) -> bool:
    try:
        return bool(path) and os.path.getsize(path) > 0
    except (OSError, ValueError):
        return False
