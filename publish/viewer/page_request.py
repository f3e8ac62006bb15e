"""What every page is given, and the filters that a page's address holds."""

import re
import sqlite3
from collections.abc import Mapping
from contextlib import ExitStack
from datetime import datetime, timedelta
from functools import cached_property

from cly.ingest.activity.index import Activity
from cly.ingest.activity.tool_search import update_words
from cly.ingest.agents.catalog import canonical_agent
from cly.store.errors import UsageError
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.projects.scope import in_folder
from cly.store.system.times import format_time, parse_since

# A page waits this long for the activity index. Then it shows the progress, and asks again.
_PATIENCE_SECONDS = 1.0


class Visit:
    """One request. Nothing stays open after it, so writers can replace any file of the library."""

    def __init__(
        self, stack: ExitStack, path: Mapping[str, str], query: Mapping[str, str], is_partial: bool
    ) -> None:
        self._stack = stack
        self.library = stack.enter_context(Library.open())
        self.path, self.is_partial = path, is_partial
        self.query = {key: value for key, value in query.items() if key != "token"}
        self.percent = 0

    @cached_property
    def activity(self) -> Activity:
        activity = self._stack.enter_context(Activity(self.library))
        activity.connection.execute(f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000:.0f}")
        return activity

    def index(self, entry: Entry | None = None, *, words: bool = False) -> bool:
        """Work on the activity index, for one session or all; tell whether it is ready."""
        try:
            if entry:
                return self.activity.update_one(entry, _PATIENCE_SECONDS)
            return self.activity.update(self._progress, _PATIENCE_SECONDS) and (
                not words or update_words(self.activity, self._progress, _PATIENCE_SECONDS)
            )
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            return False  # Someone else is at the same work.

    def text(self, key: str) -> str:
        return self.query.get(key, "").replace("\0", "").strip()

    def number(self, key: str) -> int:
        """Counted from 1, which also stands in for nonsense."""
        return max(1, int(self.text(key))) if re.fullmatch("[0-9]{1,9}", self.text(key)) else 1

    def _progress(self, done: int, total: int) -> None:
        self.percent = 100 * done // max(1, total)

    def filter(self) -> Filter:
        agent, project = self.text("agent"), self.text("project")
        which = Filter(
            agents=(canonical_agent(agent),) if agent else (),
            branch=self.text("branch") or None,
            tags=(self.text("tag"),) if self.text("tag") else (),
            host=self.text("machine") or None,
            since=self._time("since", days=0),
            until=self._time("until", days=1),
        )
        return in_folder(project, which, self.library.catalog) if project else which

    def _time(self, key: str, days: int) -> str | None:
        """A bare date means that whole day, in local time, as the pages show it."""
        text = self.text(key)
        try:
            if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
                return format_time((datetime.fromisoformat(text) + timedelta(days)).astimezone())
            return parse_since(text) if text else None
        except (ValueError, OverflowError, OSError, UsageError):
            raise UsageError(f"{text!r} is not a date.", hint="Write it like 2026-10-07.") from None
