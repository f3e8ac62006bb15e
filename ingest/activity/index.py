"""The activity cache: brought up to date when it is used, page by page, and never by a capture."""

import math
import re
import time
from collections.abc import Sequence
from itertools import islice
from typing import Self

import msgspec
from msgspec.structs import replace

from cly.ingest.activity import native, rows
from cly.ingest.activity.extractor import Memory
from cly.ingest.activity.overview import Overview, compute_overview
from cly.ingest.activity.paths import FileQuery
from cly.store.cache import open_cache, writing
from cly.store.errors import UsageError
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.pages import NATIVE_PAGE_BYTES, list_pages
from cly.store.progress import Progress, no_progress
from cly.store.sessions import decode_page, native_trees

PROSE = "prose"

# Work is committed this often, so an interruption keeps it and other processes get their turn.
STEP_SECONDS = 1.0
TURN_SECONDS = 0.02
_TITLE_PAGES = 8
_TITLE_LETTERS = 120


class Activity:
    """Use as a context manager. Where time is limited, a later call goes on with the work."""

    def __init__(self, library: Library) -> None:
        self.library = library
        path = library.cache_folder / rows.FILE if library.git_folder.exists() else None
        self.connection = open_cache(path, rows.SCHEMA)
        self._run = self.connection.execute
        self._pages_read = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.connection.close()

    def update(self, progress: Progress = no_progress, seconds: float = math.inf) -> bool:
        """Index every session; tell whether that is complete."""
        catalog, deadline = self.library.catalog, time.monotonic() + seconds
        head = catalog.note("head")
        if self.is_noted("head", head):
            return True
        wanted, known = catalog.trees(), dict(self._run("SELECT folder, tree FROM sessions"))
        with writing(self.connection):
            for folder in known.keys() - wanted.keys():
                self._remove(folder)
        stale = tuple(folder for folder, tree in wanted.items() if known.get(folder) != tree)
        entries = catalog.select(Filter(folders=stale, unlisted=True))
        before = len(wanted) - len(stale)

        def overall(done: int, total: int) -> None:
            progress(before * total + len(stale) * done, len(wanted) * total)

        if not self._index(entries, overall, deadline):
            return False
        with writing(self.connection):
            if dict(self._run("SELECT folder, tree FROM sessions")) == wanted:
                self._run("REPLACE INTO meta VALUES ('head', ?)", [head])
        return True

    def update_one(self, entry: Entry, seconds: float = math.inf) -> bool:
        is_current = self.overview(entry) is not None
        return is_current or self._index([entry], no_progress, time.monotonic() + seconds)

    def overview(self, entry: Entry) -> Overview | None:
        """None while the session is not indexed as it now stands."""
        query = "SELECT overview FROM sessions WHERE folder = ? AND tree = ?"
        row = self._run(query, [entry.folder, entry.tree]).fetchone()
        return msgspec.json.decode(row[0], type=Overview) if row else None

    def is_noted(self, key: str, value: str | None) -> bool:
        return (value,) in self._run("SELECT value FROM meta WHERE key = ?", [key]).fetchall()

    def narrowed(self, which: Filter, file: FileQuery | None, commit: str | None) -> Filter:
        """`which`, and only sessions that edited that file and made that commit."""
        found = []
        if file:
            condition = """path IN (SELECT value FROM json_each(?1))
                OR portable IN (SELECT value FROM json_each(?1))
                OR substr('/' || path, -length(?2)) = ?2 COLLATE NOCASE"""
            spellings = msgspec.json.encode(file.spellings).decode()
            found.append(self._folders("made_edits", condition, spellings, file.ending))
        if commit:
            condition = "instr(sha, ?1) = 1 OR instr(?1, sha) = 1"
            found.append(self._folders("commits", condition, checked_commit(commit)))
        return replace(which, folders=tuple(set.intersection(*found))) if found else which

    def _folders(self, table: str, condition: str, *values: object) -> set[str]:
        query = f"""SELECT folder FROM sessions JOIN files ON session = sessions.id
            WHERE files.id IN (SELECT file FROM {table} WHERE {condition})"""
        return {folder for (folder,) in self._run(query, values)}

    def _index(self, entries: Sequence[Entry], progress: Progress, deadline: float) -> bool:
        sizes = [1 + sum(file.size for file in entry.session.native) for entry in entries]
        at, done, total = 0, 0, sum(sizes)
        while at < len(entries):
            with writing(self.connection):
                pause = min(deadline, time.monotonic() + STEP_SECONDS)
                self._run("DELETE FROM meta")
                while at < len(entries) and self._advance(entries[at], pause):
                    at, done, self._pages_read = at + 1, done + sizes[at], 0
                    if time.monotonic() >= pause:
                        break
            progress(min(total, done + self._pages_read * NATIVE_PAGE_BYTES), total)
            if at == len(entries) or time.monotonic() >= deadline:
                break
            time.sleep(TURN_SECONDS)
        return at == len(entries)

    def _advance(self, entry: Entry, pause: float) -> bool:
        """Work on one session, inside a transaction; tell whether it is finished."""
        self._run("INSERT OR IGNORE INTO sessions (folder) VALUES (?)", [entry.folder])
        query = "SELECT id, tree FROM sessions WHERE folder = ?"
        session, tree = self._run(query, [entry.folder]).fetchone()
        if tree == entry.tree:
            return True
        self._run("UPDATE sessions SET tree = NULL WHERE id = ?", [session])
        parts: dict[str, str] = {"": PROSE, **native.parts(entry.session)}
        trees = native_trees(self.library.objects, entry) | {"": entry.revision}
        self._drop_files(session, keep=list(parts))
        for name, part in parts.items():
            self._run(
                "INSERT OR IGNORE INTO files (session, agent, name, part) VALUES (?, ?, ?, ?)",
                [session, entry.session.agent, name, part],
            )
            query = "SELECT id, tree FROM files WHERE session = ? AND name = ?"
            file, tree = self._run(query, [session, name]).fetchone()
            if tree != trees[name] and not self._read(entry, file, name, part, trees[name], pause):
                return False
        overview = msgspec.json.encode(compute_overview(self.connection, session))
        values = [entry.tree, overview, session]
        self._run("UPDATE sessions SET tree = ?, overview = ? WHERE id = ?", values)
        return True

    def _read(self, entry: Entry, file: int, name: str, part: str, tree: str, pause: float) -> bool:
        objects, session = self.library.objects, entry.session
        is_prose = part == PROSE
        oids = (
            list_pages(objects, tree, ".jsonl")
            if is_prose
            else native.page_ids(objects, name, tree)
        )
        self._run("UPDATE files SET tree = NULL WHERE id = ?", [file])
        target = rows.FileRows(self.connection, file)
        first, memory = self._resume(file, oids, target)
        for page, oid in enumerate(oids[first:], first):
            if page > first and time.monotonic() >= pause:
                return False
            if is_prose:
                target.add_messages(session, page, decode_page(objects.read(oid)), memory)
            elif part != "output":
                data = native.read_page(objects, name, oid)
                events = native.events_of(session.agent, name, part, data, memory)
                target.add_events(session, name, page, list(events))
            row = [file, page, oid, msgspec.json.encode(memory)]
            self._run("INSERT INTO pages VALUES (?, ?, ?, ?)", row)
            self._pages_read += 1
        if part == "subagent":
            self._name_subagent(session.agent, file, oids)
        self._run("UPDATE files SET tree = ? WHERE id = ?", [tree, file])
        return True

    def _resume(self, file: int, oids: list[str], target: rows.FileRows) -> tuple[int, Memory]:
        """Keep the pages that have not changed; return their number and the memory after them."""
        query = "SELECT oid, memory FROM pages WHERE file = ? ORDER BY page"
        kept, memory = 0, b"{}"
        for oid, after in self._run(query, [file]).fetchall():
            if kept == len(oids) or oids[kept] != oid:
                target.drop_from(kept)
                break
            kept, memory = kept + 1, after
        return kept, msgspec.json.decode(memory, type=Memory)

    def _name_subagent(self, agent: str, file: int, oids: list[str]) -> None:
        pages = map(self.library.objects.read, oids[:_TITLE_PAGES])
        for first in islice(native.subagent_messages(agent, pages), 1):
            values = [" ".join(first.content[:_TITLE_LETTERS].split()), first.time, file]
            self._run("UPDATE files SET title = ?, started = ? WHERE id = ?", values)

    def _drop_files(self, session: int, keep: list[str]) -> None:
        query = "SELECT id, name FROM files WHERE session = ?"
        for file, name in self._run(query, [session]).fetchall():
            if name not in keep:
                rows.FileRows(self.connection, file).drop_from(0)
                self._run("DELETE FROM files WHERE id = ?", [file])

    def _remove(self, folder: str) -> None:
        for (session,) in self._run(
            "SELECT id FROM sessions WHERE folder = ?", [folder]
        ).fetchall():
            self._drop_files(session, keep=[])
            self._run("DELETE FROM sessions WHERE id = ?", [session])


def checked_commit(name: str) -> str:
    sha = name.strip().lower()
    if not re.fullmatch("[0-9a-f]{4,64}", sha):
        raise UsageError(
            f"{name!r} is not a commit id.",
            hint="Give at least four of its hex digits; `git rev-parse HEAD` prints one.",
        )
    return sha
