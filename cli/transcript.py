"""Render a conversation for the terminal: each message with what the agent did after it."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice, pairwise
from typing import NamedTuple

from cly.cli.output import warn
from cly.cli.text import Line, Styled, one_line, short_path
from cly.ingest.activity.calls import CallRow, Calls, Mark, Opened
from cly.ingest.activity.index import Activity
from cly.ingest.activity.paths import normal
from cly.publish.conversation import all_turns
from cly.store.library import Library
from cly.store.model import Entry, Message, Session

_PATIENCE_SECONDS = 2.0  # The marks of a very long session must not hold back its prose.
_CALL_LETTERS = 20_000
_SHOWN_LINES = 10


class Step(NamedTuple):
    message: Message
    marks: list[Mark]
    calls: list[tuple[CallRow, Opened]]


def steps(library: Library, entry: Entry, start: int, *, tools: bool) -> Iterator[Step]:
    """Yield the messages from position `start` on. Only with `tools` do they have their calls."""
    with library, Activity(library) as activity:
        calls = Calls(activity, entry)
        is_indexed = activity.update_one(entry, math.inf if tools else _PATIENCE_SECONDS)
        if not is_indexed:
            warn("edits and commits are not marked yet; --tools waits until they are read.")
        waiting = deque(calls.marks() if is_indexed else ())
        turns = all_turns(library.messages(entry), calls if tools else None)
        for turn, following in pairwise(chain(turns, [None])):
            assert turn
            marks = {}
            while waiting and (not following or waiting[0].time < (following.message.time or "")):
                mark = waiting.popleft()
                marks[mark.kind, mark.name] = mark
            if turn.position >= start:
                opened = [(row, calls.open(row, _CALL_LETTERS)) for row in turn.calls]
                yield Step(turn.message, list(marks.values()), opened)


def activity_lines(step: Step, session: Session) -> Iterator[Line]:
    for row, opened in step.calls:
        failed = Styled("  failed" * bool(row.failed), "red")
        yield [Styled(f"  {one_line(row.name, 40)}  ", "cyan"), one_line(row.summary, 200), failed]
        if "\n" in opened.input:
            yield from _excerpt(opened.input, "<")
        yield from _excerpt(opened.output or "", ">")
    folder = normal(session.directory) + "/" if session.directory else ""
    for mark in step.marks:
        name = one_line(short_path(mark.name.removeprefix(folder)), 200)
        yield Styled(f"  {mark.kind} {name}", "yellow")


def _excerpt(text: str, sign: str) -> Iterator[Line]:
    lines = text.splitlines()
    for line in islice(lines, _SHOWN_LINES):
        yield Styled(f"    {sign} {line[:200]}", "dim")
    if len(lines) > _SHOWN_LINES:
        yield Styled(f"    {sign} …", "dim")
