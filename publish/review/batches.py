"""Pack conversations into batches of bounded size, losing no character."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from cly.publish.review.coverage import Stretch
from cly.publish.review.prompts import data_line
from cly.store.errors import UsageError
from cly.store.library import Library
from cly.store.model import Entry, Message
from cly.store.tree.reviews import Position

LEAST_ROOM = 600

_CONTEXT_MESSAGES = 2
_CONTEXT_CHARACTERS = 1500
_FACT_CHARACTERS = 200
_LEAST_ROOM_FOR_TEXT = 200


class Part(NamedTuple):
    """This is a stretch of one session as lines of data, its heading first."""

    stretch: Stretch
    lines: list[bytes]
    size: int


class _Piece(NamedTuple):
    line: bytes
    end: Position


def batches(library: Library, stretches: Iterable[Stretch], room: int) -> Iterator[list[Part]]:
    """Yield batches of at most `room` bytes.

    Only what does not fit into an empty batch is split.
    """
    batch: list[Part] = []
    size = 0
    for stretch in stretches:
        for part in _parts(library, stretch, room):
            if batch and size + part.size > room:
                yield batch
                batch, size = [], 0
            batch.append(part)
            size += part.size
    if batch:
        yield batch


def cited_id(entry: Entry) -> str:
    return entry.name.removeprefix(f"{entry.session.agent}:")


def _parts(library: Library, stretch: Stretch, room: int) -> Iterator[Part]:
    entry, start, end = stretch
    facts = _facts(entry, room)
    room -= len(data_line(facts | {"part": 10**9}))
    if room < _LEAST_ROOM_FOR_TEXT:
        raise UsageError(f"--batch-bytes leaves no room for {entry.name[:200]}.", hint="Raise it.")
    first = max(0, start[0] - _CONTEXT_MESSAGES)
    messages = enumerate(islice(library.messages(entry), first, end[0] + bool(end[1])), first)
    lines = [_context(*earlier, room) for earlier in islice(messages, start[0] - first)]
    lines = lines if (size := sum(map(len, lines))) < room // 2 else []
    number, reached, size = 1, start, size if lines else 0
    for index, message in messages:
        for piece in _pieces(index, message, stretch, room):
            if size + len(piece.line) > room:
                if reached > start:  # Context alone is not worth a part.
                    yield _part(Stretch(entry, start, reached), facts | {"part": number}, lines)
                    number += 1
                start, lines, size = reached, [], 0
            lines.append(piece.line)
            size += len(piece.line)
            reached = piece.end
    is_whole = start == (0, 0) and end == (entry.session.message_count, 0)
    yield _part(Stretch(entry, start, end), facts if is_whole else facts | {"part": number}, lines)


def _part(stretch: Stretch, facts: dict[str, object], lines: list[bytes]) -> Part:
    lines = [data_line(facts), *lines]
    return Part(stretch, lines, sum(map(len, lines)))


def _facts(entry: Entry, room: int) -> dict[str, object]:
    session = entry.session
    needed: dict[str, object] = {"agent": session.agent, "session_id": cited_id(entry)}
    needed["messages"] = session.message_count
    more = {"title": session.title, "directory": session.directory, "started": session.started}
    facts = needed | {key: value[:_FACT_CHARACTERS] for key, value in more.items() if value}
    return facts if len(data_line(facts)) < room // 2 else needed


def _context(index: int, message: Message, room: int) -> bytes:
    excerpt = message.content[-min(_CONTEXT_CHARACTERS, room // 12) :]
    return data_line({"message": index + 1, "role": message.role, "context": excerpt})


def _pieces(index: int, message: Message, stretch: Stretch, room: int) -> Iterator[_Piece]:
    text = message.content
    label: dict[str, object] = {"message": index + 1, "role": message.role}
    if message.quarantine:
        label["suspected_injection"] = True
    offset = stretch.start[1] if index == stretch.start[0] else 0
    stop = stretch.end[1] if index == stretch.end[0] else len(text)
    is_whole = stop - offset == len(text) <= room
    if is_whole and len(line := data_line(label | {"text": text})) <= room:
        yield _Piece(line, (index + 1, 0))
        return
    while offset < stop:
        place = label | {"offset": offset, "length": len(text)}
        overhead = len(data_line(place | {"text": ""}))
        taken = min(stop - offset, room - overhead)
        # A character takes up to six bytes, so shrink in proportion until the line fits.
        while len(line := data_line(place | {"text": text[offset : offset + taken]})) > room:
            taken = max(1, taken * (room - overhead) // (len(line) - overhead))
        offset += taken
        yield _Piece(line, (index, offset) if offset < len(text) else (index + 1, 0))
