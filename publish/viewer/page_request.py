"""Define what every page is given, and the filters that a page's address holds."""

import re
import shlex
import sqlite3
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from datetime import date, timedelta
from functools import cached_property

from msgspec.structs import replace

from cly.ingest.activity.index import Activity
from cly.ingest.activity.revisions import revision_activity
from cly.ingest.activity.tool_search import update_words
from cly.ingest.agents.catalog import canonical_agent
from cly.publish.viewer.matches import Matches
from cly.publish.viewer.templating import is_date
from cly.store.errors import UsageError
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.projects.grouping import ProjectFolders
from cly.store.projects.scope import in_folder
from cly.store.search import query_terms
from cly.store.shares.libraries import Libraries
from cly.store.system.times import parse_since

# A page waits this long for the activity index. Then it shows the progress, and asks again.
_PATIENCE_SECONDS = 1.0

# Gives the words of the command that takes a conversation up again.
Continuing = Callable[[Library, Entry], list[str]]


class Visit:
    """This is one request.

    Nothing stays open after it, so writers can replace any file of the library.
    """

    def __init__(
        self,
        stack: ExitStack,
        path: Mapping[str, str],
        query: Mapping[str, str],
        is_partial: bool,
        continuing: Continuing,
    ) -> None:
        self._stack, self._continuing = stack, continuing
        self.libraries = stack.enter_context(Libraries.open())
        self._activities: dict[Library, Activity] = {}
        self.path, self.is_partial = path, is_partial
        self.query = {key: value for key, value in query.items() if key != "token"}
        self.percent = 0

    @cached_property
    def entry(self) -> Entry:
        """Return the session that the page's address names."""
        return self.libraries.find(self.path["name"])

    @cached_property
    def library(self) -> Library:
        """Return the library of the page's session, or on other pages the user's own."""
        return self.libraries.of(self.entry) if "name" in self.path else self.libraries.mine

    @property
    def activity(self) -> Activity:
        return self.activity_of(self.library)

    def activity_of(self, library: Library) -> Activity:
        if library not in self._activities:
            activity = self._activities[library] = self._stack.enter_context(Activity(library))
            activity.connection.execute(f"PRAGMA busy_timeout = {_PATIENCE_SECONDS * 1000:.0f}")
        return self._activities[library]

    @cached_property
    def matches(self) -> Matches:
        return Matches(query_terms(self.library.catalog, self.text("q")) if self.text("q") else [])

    def continuation(self) -> tuple[str, str]:
        """Return the name of the command that continues the page's session, and its whole line."""
        words = self._continuing(self.library, self.entry)
        return words[1], shlex.join(words)

    def indexed(self, entry: Entry) -> Activity:
        """Return an index that holds this state of a session, however long that takes."""
        current = self.library.catalog.copies(entry.session.agent, entry.session.session_id)
        if (entry.folder, entry.tree) not in [(each.folder, each.tree) for each in current]:
            return self._stack.enter_context(revision_activity(self.library, entry))
        while not self.index(entry):
            pass
        return self.activity

    def index(
        self, entry: Entry | None = None, *, words: bool = False, library: Library | None = None
    ) -> bool:
        """Work on the activity index, for one session or all; tell whether it is ready."""
        try:
            activity = self.activity_of(library or self.library)
            if entry:
                return activity.update_one(entry, _PATIENCE_SECONDS)
            return activity.update(self._progress, _PATIENCE_SECONDS) and (
                not words or update_words(activity, self._progress, _PATIENCE_SECONDS)
            )
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            return False  # Someone else is at the same work.

    def text(self, key: str) -> str:
        return self.query.get(key, "").replace("\0", "").strip()

    def number(self, key: str) -> int:
        """Return a parameter that counts from 1. Nonsense gives 1 too."""
        return max(1, int(self.text(key))) if re.fullmatch("[0-9]{1,9}", self.text(key)) else 1

    def _progress(self, done: int, total: int) -> None:
        self.percent = 100 * done // max(1, total)

    def filter(self) -> Filter:
        which, project = self.filter_in_all_projects(), self.text("project")
        if not project:
            return which
        if not self.text("exact"):
            return in_folder(project, which, self.library.catalog)
        folders = ProjectFolders(self.library.catalog.tally())
        entries = self.libraries.sessions(replace(which, unlisted=True))
        own = (entry.folder for entry in entries if folders.folder_of(entry.session) == project)
        return replace(which, folders=tuple(own))

    def filter_in_all_projects(self) -> Filter:
        agent = self.text("agent")
        return Filter(
            agents=(canonical_agent(agent),) if agent else (),
            branch=self.text("branch") or None,
            tags=(self.text("tag"),) if self.text("tag") else (),
            host=self.text("machine") or None,
            since=self._time("since", days=0),
            until=self._time("until", days=1),
        )

    def _time(self, key: str, days: int) -> str | None:
        """Return a filter's time. A bare date means that whole day."""
        text = self.text(key)
        try:
            if is_date(text):
                return parse_since(str(date.fromisoformat(text) + timedelta(days)))
            return parse_since(text) if text else None
        except (ValueError, OverflowError, OSError, UsageError):
            raise UsageError(f"{text!r} is not a date.", hint="Write it like 2026-10-07.") from None
