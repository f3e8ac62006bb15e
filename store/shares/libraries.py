"""Read the user's library together with the teammates' sessions.

Those lie in a library of their own, outside the user's. Whatever backs up, shares, reviews or
counts is given a `Library`, and so cannot come upon one.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Self

from cly.store.caches.lookup import find_session, short_names
from cly.store.config.locations import teammates_home
from cly.store.errors import SessionNotFound
from cly.store.filters import MINE, Filter
from cly.store.library import Library
from cly.store.model import OWNER_MARK, Entry

_OWNED = re.compile(rf"([a-z0-9._-]+){OWNER_MARK}(.+)", re.IGNORECASE | re.DOTALL)
_EVERYTHING = Filter()


def teammates_library() -> Library:
    return Library(Path(teammates_home()))


class Libraries:
    """The user's library and the teammates' together answer as a `Library` does.

    Use it as a context manager, which closes both.
    """

    def __init__(self, mine: Library) -> None:
        self.mine, team = mine, teammates_library()
        self.theirs = team if team.head() else None

    @classmethod
    def open(cls) -> Self:
        return cls(Library.open())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        for library in self.holding():
            library.close()

    def holding(self, which: Filter = _EVERYTHING) -> list[Library]:
        """Return the libraries in which the filter may match, the user's own first."""
        if not self.theirs or which.owner == MINE:
            return [self.mine]
        return [self.mine, self.theirs] if which.owner is None else [self.theirs]

    def of(self, entry: Entry) -> Library:
        return self.theirs if self.theirs and entry.session.owner else self.mine

    def sessions(
        self, which: Filter = _EVERYTHING, limit: int | None = None, offset: int = 0
    ) -> list[Entry]:
        first, *others = libraries = self.holding(which)
        if not others:
            return first.sessions(which, limit, offset)
        most = None if limit is None else offset + limit
        return newest_first(e for each in libraries for e in each.sessions(which, most))[
            offset:most
        ]

    def count(self, which: Filter) -> int:
        return sum(library.catalog.count(which) for library in self.holding(which))

    def find(self, name: str) -> Entry:
        """Return the session that [OWNER@][AGENT:]ID names. The user's own come first."""
        try:
            return self.mine.find(name)
        except SessionNotFound as missing:
            if not self.theirs:
                raise
            owned = _OWNED.fullmatch(name.strip())
            rest, owner = (owned[2], owned[1].lower()) if owned else (name, None)
            try:
                return find_session(self.theirs.catalog, rest, owner)
            except SessionNotFound:
                raise missing from None

    def short_names(self, entries: Iterable[Entry]) -> list[str]:
        catalogs = {library: library.catalog for library in self.holding()}
        return [short_names(catalogs[self.of(entry)], [entry])[0] for entry in entries]


def newest_first(entries: Iterable[Entry]) -> list[Entry]:
    """Order entries as a catalog does."""
    by_folder = sorted(entries, key=lambda entry: entry.folder)
    return sorted(by_folder, key=lambda entry: entry.session.updated or "", reverse=True)
