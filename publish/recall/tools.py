"""Define the tools. Their signatures and docstrings are what a model is shown."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Annotated, NamedTuple

from mcp.server.mcpserver import Context
from msgspec.structs import replace
from pydantic import Field

from cly.ingest.activity.calls import Calls
from cly.ingest.activity.index import Activity
from cly.ingest.activity.paths import file_query
from cly.ingest.activity.subagents import subagent_messages
from cly.ingest.activity.tool_search import update_words
from cly.ingest.agents.catalog import canonical_agent
from cly.ingest.attribution.blame import blame, read_target
from cly.ingest.attribution.selection import Selection, select_in_all
from cly.ingest.searching.find import find_in_all
from cly.publish.conversation import turns
from cly.publish.recall import replies
from cly.publish.recall.scope import Scope
from cly.store.errors import ClyError
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.shares.libraries import Libraries
from cly.store.system.times import parse_since

_PATIENCE_SECONDS = 20.0  # Clients give up on a call after about a minute.
_MOST = 100

Session = Annotated[str, Field(description="A session's name, such as claude:71e9…")]
Limit = Annotated[int, Field(ge=1, description="At most so many; a reply's size is bounded too")]
Position = Annotated[int, Field(ge=0, le=2**40)]


class Filters(NamedTuple):
    agent: Annotated[str, Field(description="Only this agent, such as claude or codex")] = ""
    project: Annotated[str, Field(description="Only sessions in or below this folder")] = ""
    branch: Annotated[str, Field(description="Only sessions on this git branch")] = ""
    tag: Annotated[str, Field(description="Only sessions that the user gave this tag")] = ""
    owner: Annotated[
        str,
        Field(description='Only the sessions of "me", of "others" in the team, or of one of them'),
    ] = ""
    since: Annotated[
        str, Field(description="Only sessions active since a date, or an age such as 3d")
    ] = ""
    file: Annotated[str, Field(description="Only sessions that edited this file")] = ""
    commit: Annotated[
        str, Field(description="Only sessions behind this git revision or range, the best first")
    ] = ""


class Tools:
    def __init__(
        self, scope: Scope, calling_session: Callable[[], str | None] = lambda: None
    ) -> None:
        self._scope, self._calling_session = scope, calling_session

    def search_sessions(
        self,
        query: Annotated[str, Field(description='Words, "a phrase", a prefix*, or a question')],
        tools: Annotated[bool, Field(description="Also look in tool calls and output")] = False,
        *,
        only: Filters,
        limit: Limit = 10,
        context: Context,
    ) -> str:
        """Search past conversations with coding agents, the best matches first.

        Each hit names a session and a message number to pass to read_session as `start`.
        The conversation that you are in is left out.
        """
        with _opened() as archive:
            which = replace(self._select(archive, only).which, without=self._own_session(context))
            searched = archive.libraries.holding(which)
            calls = archive.indexed(which, words=True) if tools else []
            count, seconds = min(limit, _MOST), _PATIENCE_SECONDS / 2
            found = find_in_all(searched, query, which, count, tools=calls, seconds=seconds)
            return replies.hits(found, searched_tools=tools)

    def list_sessions(
        self,
        *,
        only: Filters,
        limit: Limit = 20,
        offset: Position = 0,
    ) -> str:
        """List past conversations, the newest first: also those behind a file or a commit."""
        with _opened() as archive:
            chosen = self._select(archive, only)
            entries = chosen.entries(archive.libraries, min(limit, _MOST), offset)
            total = archive.libraries.count(chosen.which)
            return replies.listing(entries, offset, total, chosen.matches)

    def blame(
        self,
        file: Annotated[str, Field(description="PATH, PATH:LINE or PATH:LINE-LINE")],
    ) -> str:
        """Find the session that wrote each line of a file, and the prompt that led to it.

        Each answer names a session and a message number to pass to read_session as `start`.
        """
        target = read_target(file, self._scope.folder, self._scope.require_file)
        with _opened() as archive:
            mine, *theirs = archive.indexed(self._scope.allowed)
            return replies.blamed(blame(mine, target, self._scope.allowed, *theirs))

    def read_session(
        self,
        session: Session,
        start: Annotated[Position, Field(description="The first message, counted from 0")] = 0,
        limit: Limit = 20,
        offset: Annotated[Position, Field(description="Characters to skip in that message")] = 0,
        tools: Annotated[bool, Field(description="Also list each message's tool calls")] = False,
        subagent: Annotated[str, Field(description="Read this subagent, as a hit names it")] = "",
    ) -> str:
        """Read a page of one conversation. The last line says how to get the next page."""
        with _opened() as archive:
            entry, count = self._scope.find(archive.libraries, session), min(limit, _MOST)
            library, calls = archive.libraries.of(entry), None
            activity = archive.activities[library]
            if tools:
                _require(activity.update_one(entry, _PATIENCE_SECONDS))
                calls = Calls(activity, entry)
            if subagent:
                every = subagent_messages(library, entry, subagent)
                messages = list(islice(every, start, start + count + 1))
            else:
                messages = library.catalog.text.messages(entry.folder, start, count + 1)
            shown = turns(messages, start, count, calls, subagent or None)
            return replies.reading(entry, shown, offset, has_more=len(messages) > count)

    def read_tool_call(
        self,
        session: Session,
        call: Annotated[str, Field(description="Its key, from search_sessions or read_session")],
        offset: Annotated[Position, Field(description="Characters to skip")] = 0,
    ) -> str:
        """Read the input and output of one tool call in a past conversation."""
        with _opened() as archive:
            entry = self._scope.find(archive.libraries, session)
            activity = archive.activities[archive.libraries.of(entry)]
            _require(activity.update_one(entry, _PATIENCE_SECONDS))
            calls = Calls(activity, entry)
            row = calls.find(call)
            return replies.call_reading(
                row, calls.open(row, offset + replies.REPLY_LETTERS), offset
            )

    def _own_session(self, context: Context) -> str | None:
        """Return the caller's session. A client that serves several names it in each request."""
        named = (context.request_context.meta or {}).get("threadId")
        return named if isinstance(named, str) else self._calling_session()

    def _select(self, archive: "_Archive", only: Filters) -> Selection:
        which = replace(
            self._scope.narrowed(archive.libraries, only.project.replace("\0", "")),
            agents=(canonical_agent(only.agent),) if only.agent else (),
            branch=only.branch or None,
            tags=(only.tag,) if only.tag else (),
            owner=only.owner.strip().lower() or None,
            since=parse_since(only.since) if only.since else None,
        )
        activities = archive.indexed(which) if only.file or only.commit else []
        # A relative name that is no file where the server runs matches the end of any path.
        here = Path.cwd() if os.path.lexists(only.file) and not which.directories else None
        query = file_query(only.file, here) if only.file else None
        folder = Path(which.directories[0]) if which.directories else Path.cwd()
        return select_in_all(activities, which, query, only.commit, folder)


class _Archive(NamedTuple):
    libraries: Libraries
    activities: dict[Library, Activity]

    def indexed(self, which: Filter, *, words: bool = False) -> list[Activity]:
        """Return the activity of each library that the filter may match, once it is up to date."""
        chosen = [self.activities[library] for library in self.libraries.holding(which)]
        seconds = _PATIENCE_SECONDS / len(chosen)
        for activity in chosen:
            _require(activity.update(seconds=seconds))
            _require(not words or update_words(activity, seconds=seconds))
        return chosen


@contextmanager
def _opened() -> Iterator[_Archive]:
    with Libraries.open() as libraries, ExitStack() as stack:
        activities = {each: stack.enter_context(Activity(each)) for each in libraries.holding()}
        yield _Archive(libraries, activities)


def _require(is_indexed: bool) -> None:
    if not is_indexed:
        raise ClyError(
            "Tool calls are still being indexed.",
            hint="Call again; the work goes on where it stopped.",
            code="still-indexing",
        )
