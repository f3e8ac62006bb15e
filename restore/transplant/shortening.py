"""Fit a conversation into a budget of characters, with a note in every gap."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from cly.store.model import Message

_MESSAGE_COST = 40  # a heading or the fields of a record, so that many tiny messages count too


class Excerpt(NamedTuple):
    messages: list[Message]
    omitted: int
    is_shortened: bool


def shorten(messages: Iterable[Message], budget: int, pointer: str) -> Excerpt:
    """Keep the first message, which sets the task, and as many of the last as fit."""
    first: list[Message] = []
    last: deque[Message] = deque()
    used = omitted = 0
    for message in messages:
        (last if first else first).append(message)
        used += _cost(message)
        # The first message is cut to a quarter of the budget before any other is dropped.
        while len(last) > 1 and used - max(0, _cost(first[0]) - budget // 4) > budget:
            used, omitted = used - _cost(last.popleft()), omitted + 1
    if used <= budget and not omitted:
        return Excerpt([*first, *last], 0, False)
    rest = used - _cost(first[0])
    kept = [_cut(first[0], max(budget // 4, budget - rest))]
    room = budget - min(_cost(first[0]), max(budget // 4, budget - rest))
    if omitted:
        gap = f"[Shortened by cly: {omitted:,} messages are left out here. {pointer}]"
        kept.append(Message("gap", "user", None, gap))
    return Excerpt([*kept, *(_cut(message, room) for message in last)], omitted, True)


def _cost(message: Message) -> int:
    return len(message.content) + _MESSAGE_COST


def _cut(message: Message, room: int) -> Message:
    text, half = message.content, (room - _MESSAGE_COST) // 2
    if _cost(message) <= room:
        return message
    gap = f"\n\n[Shortened by cly: {len(text) - 2 * half:,} characters are left out here.]\n\n"
    return replace(message, content=text[:half] + gap + text[-half:])
