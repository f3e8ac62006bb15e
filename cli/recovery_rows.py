"""Render a registered conversation as a table row, a preview and a JSON object."""

import shlex
import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from cly.cli.text import Line, Span, Styled, one_line, short_path, table
from cly.restore.recovery.plan import Recovery
from cly.restore.recovery.states import Conversation, Key, seconds
from cly.restore.reopen.plan import Reopening

_COLOURS = {"live": "green", "interrupted": "yellow", "killed": "red", "closed": "dim"}
_ID_LETTERS = 8
_PREVIEW_LETTERS = 400


def describe(recovery: Recovery) -> dict[str, object]:
    conversation, run, reopening = (
        recovery.conversation,
        recovery.conversation.run,
        recovery.reopening,
    )
    return {
        "agent": run.agent,
        "session_id": conversation.session_id,
        "status": conversation.status,
        "title": recovery.title,
        "directory": run.directory,
        "command": reopening and reopening.command,
        "dropped_flags": recovery.dropped,
        "note": recovery.note or None,
        "started": run.started,
        "last_seen": conversation.seen,
        "end_reason": run.reason or None,
        "pid": run.identity.pid if conversation.status == "live" else None,
        "profile": run.profile or None,
        "forked_from": run.forked_from,
    }


def short_ids(shown: Sequence[Recovery], found: Sequence[Conversation]) -> dict[Key, str]:
    """Return the shortest start of each id, from eight letters, that names it alone."""
    ids = sorted(each.session_id.lower() for each in found)

    def shortened(session_id: str) -> str:
        at = bisect_left(ids, own := session_id.lower())
        neighbours = ids[max(0, at - 1) : at] + ids[at + 1 : at + 2]
        letters = _ID_LETTERS
        while letters < len(own) and any(other.startswith(own[:letters]) for other in neighbours):
            letters += 1
        return session_id[:letters]

    return {each.conversation.key: shortened(each.conversation.session_id) for each in shown}


def cells(recovery: Recovery, short_id: str) -> list[Span]:
    conversation = recovery.conversation
    return [
        Styled(short_id, "cyan"),
        conversation.run.agent,
        Styled(conversation.status, _COLOURS[conversation.status]),
        age(conversation.seen),
        one_line(recovery.title, 40) or "-",
        short_path(conversation.run.directory),
    ]


def listing(recoveries: Sequence[Recovery], found: Sequence[Conversation]) -> Iterator[Line]:
    ids = short_ids(recoveries, found)
    header = ["id", "agent", "status", "age", "title", "directory"]
    rows = [cells(each, ids[each.conversation.key]) for each in recoveries]
    if any(each.note for each in recoveries):
        header.append("note")
        for row, each in zip(rows, recoveries, strict=True):
            row.append(Styled(each.note, "dim"))
    yield from table(header, rows)


def command_lines(reopening: Reopening | None) -> Iterator[Line]:
    """Yield what would run, and what it leaves out. Inline settings can hold a key."""
    from cly.ingest.redaction import Redactor

    if reopening:
        words = map(Redactor.configured().text, reopening.command)
        yield f"  cd {shlex.quote(reopening.directory)} && {shlex.join(words)}"
        yield from (Styled(f"  {note}", "yellow") for note in reopening.notes)


def last_words(words: Iterable[tuple[str, str]]) -> Iterator[Line]:
    for role, text in words:
        speaker = Styled("you   ", "cyan") if role == "user" else Styled("agent ", "green")
        yield [speaker, one_line(text[: 4 * _PREVIEW_LETTERS], _PREVIEW_LETTERS)]


def age(stored: str | None) -> str:
    if not (moment := seconds(stored or "")):
        return "-"
    minutes = max(0, int(time.time() - moment)) // 60
    if minutes < 60:
        return f"{minutes}m"
    return f"{minutes // 60}h" if minutes < 48 * 60 else f"{minutes // 1440}d"
