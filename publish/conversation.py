"""Read a stretch of a conversation's messages, each with the tool calls that follow it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, islice

from msgspec import Struct

from cly.ingest.activity.calls import CallRow, Calls
from cly.store.model import Message

# Calls are chosen by comparing times as text. These lie before and after every stored time.
_DAWN, _DOOM = "0", "~"
_STRETCH = 50


class Turn(Struct, frozen=True):
    position: int
    message: Message
    calls: list[CallRow]


def turns(
    messages: list[Message],
    start: int,
    count: int,
    calls: Calls | None,
    subagent: str | None = None,
) -> list[Turn]:
    """Return up to `count` messages, each with the calls that follow it.

    `messages` begin at position `start`, and hold one more than `count` unless they end.
    """
    shown, following = messages[:count], messages[count:]
    found = [Turn(position, message, []) for position, message in enumerate(shown, start)]
    if calls and found:
        times = list(accumulate((message.time or _DOOM for message in shown), max))
        end = (following[0].time or _DOOM) if following else None
        for call in calls.between(times[0] if start else _DAWN, end, subagent):
            found[max(0, bisect_right(times, call.time) - 1)].calls.append(call)
        if not following:
            found[-1].calls.extend(calls.between("", _DAWN, subagent))
    return found


def all_turns(
    messages: Iterable[Message], calls: Calls | None, subagent: str | None = None
) -> Iterator[Turn]:
    rest, start = iter(messages), 0
    held = list(islice(rest, _STRETCH + 1))
    while held:
        yield from turns(held, start, _STRETCH, calls, subagent)
        held, start = [*held[_STRETCH:], *islice(rest, _STRETCH)], start + _STRETCH
