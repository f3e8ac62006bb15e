"""Find the titles of registered conversations, reading a history again only when it has changed."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress

from cly.ingest import database
from cly.restore.recovery.histories import History, archived, chosen_titles
from cly.restore.recovery.states import Conversation, Key
from cly.store.config.locations import config_path, state_home
from cly.store.system.json_files import read_state, write_state

_Cache = dict[str, tuple[str, str]]  # AGENT:ID -> the history's stamp, and the title


def cache_path() -> str:
    return os.path.join(state_home(), "titles-1.json")


def titles(
    shown: Sequence[Conversation], histories: Mapping[Key, History], *, record: bool = True
) -> dict[Key, str]:
    known = _load()
    found: dict[Key, str] = {}
    cache: _Cache = {}
    unread: list[tuple[Conversation, str, str]] = []
    for each in shown:
        history = histories.get(each.key)
        if isinstance(history, str):
            stamp, cached = _stamp(history), known.get(name := ":".join(each.key))
            if cached and cached[0] == stamp:
                cache[name], found[each.key] = cached, cached[1]
            else:
                unread.append((each, history, stamp))
        elif history:
            found[each.key] = history.session.title
    # A session that was closed has been captured, so the library has read it already.
    entries = archived([each.key for each, _, _ in unread if each.status == "closed"])
    found |= {key: entry.session.title for key, entry in entries.items()}
    if unread := [item for item in unread if item[0].key not in entries]:
        from cly.ingest.redaction import Redactor
        from cly.restore.recovery.preview import read_preview

        redactor = Redactor.configured()
        for each, path, stamp in unread:
            found[each.key] = read_preview(*each.key, path, redactor).title
            cache[":".join(each.key)] = stamp, found[each.key]
    if record and cache != known:
        write_state(cache_path(), cache)
    return found | chosen_titles(list(found))


def _load() -> _Cache:
    """Read the cached titles.

    A cache from before the last change to the config may have missed a redaction pattern.
    """
    with suppress(OSError):
        if os.path.getmtime(config_path()) >= os.path.getmtime(cache_path()):
            return {}
    return read_state(cache_path(), _Cache)


def _stamp(path: str) -> str:
    """Stamp a history. It may be a database, which changes without growing."""
    try:
        return database.stamp(path)
    except OSError:
        return ""
