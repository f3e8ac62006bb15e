"""Pass over the folders of a store that are unchanged since all their sources were read.

A group is a set of folders whose sources depend on nothing outside it. Looking at a source costs
four times its stat call, so with many sessions this is most of what a small capture can save.
"""

import hashlib
import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from cly.ingest.pipeline.folder_digest import FolderDigest
from cly.store.caches.cursors import Cursors, Discovery

T = TypeVar("T")


class _Group(NamedTuple):
    version: str
    folders: set[str]
    sources: int


class UnchangedFolders:
    """This holds the groups of folders that one agent's capture may pass over.

    `rules` differs whenever the same files would be read differently.
    """

    def __init__(self, agent: str, cursors: Cursors, rules: str) -> None:
        self.passed_over = 0  # sources
        self._agent, self._cursors, self._rules = agent, cursors, rules
        self._looked_at: dict[bytes, _Group] = {}
        self._expired: set[str] | None = None

    def sources(
        self, digests: Sequence[FolderDigest], context: str, discover: Callable[[], Iterable[T]]
    ) -> list[T]:
        described = repr([self._rules, context, *((d.folder, d.digest) for d in digests)])
        version = hashlib.sha1(described.encode(), usedforsecurity=False).hexdigest()
        key, folders = b"part\0" + os.fsencode(digests[0].folder), {d.folder for d in digests}
        known = self._cursors.discovery(self._agent, key)
        if known and known.version == version and folders.isdisjoint(self._expired_folders()):
            self.passed_over += int(known.value)
            return []
        sources = list(discover())
        self._looked_at[key] = _Group(version, folders, len(sources))
        return sources

    def settled(self, unread: Iterable[str]) -> dict[bytes, Discovery]:
        """Return what to remember of the groups that hold none of the `unread` paths."""
        doubtful = {folder for path in unread for folder in (path, os.path.dirname(path))}
        return {
            key: Discovery(group.version, b"%d" % group.sources)
            for key, group in self._looked_at.items()
            if group.folders.isdisjoint(doubtful)
        }

    def _expired_folders(self) -> set[str]:
        """Return the folders with a source whose archived copy a sync or a rollback has changed."""
        if self._expired is None:
            paths = self._cursors.expired_paths(self._agent)
            self._expired = {os.path.dirname(path) for path in paths if os.path.lexists(path)}
        return self._expired
