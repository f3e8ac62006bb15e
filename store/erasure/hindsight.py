"""Redact a session's earlier states by what its newest state knows.

A value may stand bare long before a name gives it away, and no rule finds it in the states between.
"""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from cly.store.erasure.states import Scrubber
from cly.store.errors import LibraryDamaged
from cly.store.git.objects import Writable
from cly.store.model import Entry
from cly.store.tree.comparison import Comparison
from cly.store.tree.folders import by_session, session_folders
from cly.store.tree.hiding import hide
from cly.store.tree.layout import session_key
from cly.store.tree.sessions import read_session


class Hindsight:
    """This scrubber applies the rules, and then the markers of each session's newest state."""

    def __init__(self, objects: Writable, rules: Scrubber, newest: str) -> None:
        self._objects, self._rules = objects, rules
        self._newest = by_session(session_folders(objects, newest))
        self._models = cache(self._redacted_sides)

    def session(self, objects: Writable, entry: Entry) -> Entry:
        key = session_key(entry.session.agent, entry.session.session_id)
        is_newest = entry.tree in self._newest.get(key, {}).values()
        entry = self._rules.session(objects, entry)
        for model in () if is_newest else self._models(key):
            if entry.session.unredacted <= model.session.unredacted:  # Or the user has undone it.
                entry = hide(Comparison(objects), entry, model)
        return entry

    def review(self, name: str, text: bytes) -> bytes:
        return self._rules.review(name, text)

    def matches_pattern(self, pages: Iterable[bytes]) -> bool:
        return self._rules.matches_pattern(pages)

    def _redacted_sides(self, key: str) -> list[Entry]:
        objects, sides = self._objects, []
        for folder, tree in self._newest.get(key, {}).items():
            with suppress(LibraryDamaged):  # A malformed one is scrubbed file by file.
                sides.append(self._rules.session(objects, read_session(objects, tree, folder)))
        return [side for side in sides if side.session.redactions]
