"""The tools. Their signatures and docstrings are what a model is shown."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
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
from cly.ingest.attribution.selection import Selection, select
from cly.ingest.searching.find import find
from cly.publish.conversation import turns
from cly.publish.recall import replies
from cly.publish.recall.scope import Scope
from cly.store.errors import ClyError
from cly.store.library import Library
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
    since: Annotated[
        str, Field(description="Only sessions active since a date, or an age such as 3d")
    ] = ""
    file: Annotated[str, Field(description="Only sessions that edited this file")] = ""
    commit: Annotated[
        str, Field(description="Only sessions behind this git revision or range, the best first")
    ] = ""


class Tools:
    def __init__(self, scope: Scope, calling_session: Callable[[], str | None]) -> None:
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
        with _opened() as (library, activity):
            which = replace(self._select(activity, only).which, without=self._own_session(context))
            if tools:
                _require(activity.update(seconds=_PATIENCE_SECONDS))
                _require(update_words(activity, seconds=_PATIENCE_SECONDS))
            count, calls = min(limit, _MOST), activity if tools else None
            found = find(library, query, which, count, tools=calls, seconds=_PATIENCE_SECONDS / 2)
            return replies.hits(found, searched_tools=tools)

    def list_sessions(
        self,
        *,
        only: Filters,
        limit: Limit = 20,
        offset: Position = 0,
    ) -> str:
        """List past conversations, the newest first: also those behind a file or a commit."""
        with _opened() as (library, activity):
            chosen = self._select(activity, only)
            entries = chosen.entries(library, min(limit, _MOST), offset)
            total = library.catalog.count(chosen.which)
            return replies.listing(entries, offset, total, chosen.matches)

    def blame(
        self,
        file: Annotated[str, Field(description="PATH, PATH:LINE or PATH:LINE-LINE")],
    ) -> str:
        """Find the session that wrote each line of a file, and the prompt that led to it.

        Each answer names a session and a message number to pass to read_session as `start`.
        """
        target = read_target(file, self._scope.folder, self._scope.require_file)
        with _opened() as (_, activity):
            _require(activity.update(seconds=_PATIENCE_SECONDS))
            return replies.blamed(blame(activity, target, self._scope.allowed))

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
        with _opened() as (library, activity):
            entry, count, calls = self._scope.find(library, session), min(limit, _MOST), None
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
        with _opened() as (library, activity):
            entry = self._scope.find(library, session)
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

    def _select(self, activity: Activity, only: Filters) -> Selection:
        which = replace(
            self._scope.narrowed(activity.library, only.project.replace("\0", "")),
            agents=(canonical_agent(only.agent),) if only.agent else (),
            branch=only.branch or None,
            tags=(only.tag,) if only.tag else (),
            since=parse_since(only.since) if only.since else None,
        )
        if only.file or only.commit:
            _require(activity.update(seconds=_PATIENCE_SECONDS))
        # A relative name that is no file where the server runs matches the end of any path.
        here = Path.cwd() if os.path.lexists(only.file) and not which.directories else None
        query = file_query(only.file, here) if only.file else None
        folder = Path(which.directories[0]) if which.directories else Path.cwd()
        return select(activity, which, query, only.commit, folder)


@contextmanager
def _opened() -> Iterator[tuple[Library, Activity]]:
    with Library.open() as library, Activity(library) as activity:
        yield library, activity


def _require(is_indexed: bool) -> None:
    if not is_indexed:
        raise ClyError(
            "Tool calls are still being indexed.",
            hint="Call again; the work goes on where it stopped.",
            code="still-indexing",
        )
