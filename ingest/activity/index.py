"""Bring the activity cache up to date when it is used, page by page, and never in a capture."""

import math
import sqlite3
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Self

import msgspec

from cly.ingest.activity.database import connected
from cly.ingest.activity.indexer import Indexer, weight
from cly.ingest.activity.overview import Overview
from cly.ingest.activity.paths import FileQuery
from cly.ingest.activity.shards import index_in_parallel
from cly.store.caches.connection import writing
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.system.progress import Progress, no_progress
from cly.store.tree.pages import NATIVE_PAGE_BYTES

# Work is committed this often, so an interruption keeps it and other processes get their turn.
STEP_SECONDS = 1.0
TURN_SECONDS = 0.02


class Activity:
    """This is the index of what the sessions did.

    Use it as a context manager. Where time is limited, a later call goes on with the work.
    """

    def __init__(self, library: Library, connection: sqlite3.Connection | None = None) -> None:
        self.library, self._stack = library, ExitStack()
        self.connection = connection or self._stack.enter_context(connected(library))
        self._run = self.connection.execute
        self._indexer = Indexer(self.connection, library.objects)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._stack.close()

    def update(self, progress: Progress = no_progress, seconds: float = math.inf) -> bool:
        """Index every session; tell whether that is complete."""
        catalog = self.library.catalog
        head = catalog.note("head")
        if self.is_noted("head", head):
            return True
        wanted = catalog.trees()
        with writing(self.connection):
            for folder in self._trees().keys() - wanted.keys():
                self._indexer.remove(folder)
        stale = catalog.select(Filter(folders=self._stale(wanted), unlisted=True))
        before, total = len(wanted) - len(stale), sum(map(weight, stale))
        for done in self._index_all(stale, seconds):
            progress(before * total + len(stale) * done, len(wanted) * total)
        with writing(self.connection):
            is_complete = self._trees() == wanted
            if is_complete:
                self._run("REPLACE INTO meta VALUES ('head', ?)", [head])
        return is_complete

    def update_one(self, entry: Entry, seconds: float = math.inf) -> bool:
        if not self.overview(entry):
            for _ in self._index([entry], time.monotonic() + seconds):
                pass
        return self.overview(entry) is not None

    def keep_only(self, entry: Entry) -> None:
        """Forget every other session."""
        with writing(self.connection):
            for folder in self._trees().keys() - {entry.folder}:
                self._indexer.remove(folder)

    def overview(self, entry: Entry) -> Overview | None:
        """Return a session's overview, or None while it is not indexed as it now stands."""
        query = "SELECT overview FROM sessions WHERE folder = ? AND tree = ?"
        row = self._run(query, [entry.folder, entry.tree]).fetchone()
        return msgspec.json.decode(row[0], type=Overview) if row else None

    def is_noted(self, key: str, value: str | None) -> bool:
        return (value,) in self._run("SELECT value FROM meta WHERE key = ?", [key]).fetchall()

    def editors(self, file: FileQuery) -> set[str]:
        """Return the folders of the sessions that edited a file under one of its spellings."""
        condition = """path IN (SELECT value FROM json_each(?1))
            OR portable IN (SELECT value FROM json_each(?1))
            OR substr('/' || path, -length(?2)) = ?2 COLLATE NOCASE"""
        spellings = msgspec.json.encode(file.spellings).decode()
        return self._folders("made_edits", condition, spellings, file.ending)

    def _folders(self, table: str, condition: str, *values: object) -> set[str]:
        query = f"""SELECT folder FROM sessions JOIN files ON session = sessions.id
            WHERE files.id IN (SELECT file FROM {table} WHERE {condition})"""
        return {folder for (folder,) in self._run(query, values)}

    def _trees(self) -> dict[str, str | None]:
        return dict(self._run("SELECT folder, tree FROM sessions"))

    def _stale(self, wanted: dict[str, str]) -> tuple[str, ...]:
        return tuple(folder for folder, _ in wanted.items() - self._trees().items())

    def _index_all(self, entries: Sequence[Entry], seconds: float) -> Iterator[int]:
        """Yield the weight that is done. With a time limit, no process is started."""
        done = 0
        if seconds == math.inf:
            begun = self._trees()
            new = [entry for entry in entries if entry.folder not in begun]
            for more in index_in_parallel(self.connection, self.library.git_folder, new):
                yield (done := done + more)
            trees = self._trees()
            entries = [entry for entry in entries if trees.get(entry.folder) != entry.tree]
        for more in self._index(entries, time.monotonic() + seconds):
            yield done + more

    def _index(self, entries: Sequence[Entry], deadline: float) -> Iterator[int]:
        """Work in steps until the deadline, and after each yield the weight that is done."""
        waiting, done = deque(entries), 0
        while waiting:
            with writing(self.connection):
                pause = min(deadline, time.monotonic() + STEP_SECONDS)
                self._run("DELETE FROM meta")
                while waiting and self._indexer.advance(waiting[0], pause):
                    done += weight(waiting.popleft())
                    self._indexer.pages_read = 0
                    if time.monotonic() >= pause:
                        break
            if not waiting:
                return
            yield done + min(weight(waiting[0]), self._indexer.pages_read * NATIVE_PAGE_BYTES)
            if time.monotonic() >= deadline:
                return
            time.sleep(TURN_SECONDS)
