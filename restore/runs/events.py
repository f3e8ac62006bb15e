"""Define and read the run registry's events."""

import json
from collections.abc import Iterable, Iterator

import msgspec

from cly.restore.runs.log import VERSION, read_lines, registry_path
from cly.store.errors import FormatTooNew


class Event(msgspec.Struct, gc=False):
    """This is one line of the registry. Readers skip events and fields that they do not know.

    `start`, `bind` and `end` name a process. `forgotten`, `restoring` and `launch-failed` name an
    agent's session.
    """

    v: int
    ts: str
    event: str
    process: str = ""  # a ProcessId
    agent: str = ""
    session_id: str | None = None
    source: str = ""  # launch, hook, discovery, adopt, client or user
    trigger: str = ""  # the agent's own word for why a hook ran
    profile: str = ""
    directory: str = ""
    store: str = ""
    transcript: str = ""
    executable: str = ""
    wrapper: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    flags_known: bool = True
    started: str = ""  # of a process that was found later
    forked_from: str | None = None
    outcome: str = ""  # an Outcome, or `headless` for a run that proved to be no conversation
    reason: str = ""


_DECODER = msgspec.json.Decoder(Event)


def read_events() -> list[Event]:
    return [event for event in decode_events(read_lines()) if event]


def decode_events(lines: Iterable[bytes]) -> Iterator[Event | None]:
    """Return an event for each line, and None for a line that is torn."""
    for line in lines:
        try:
            event: Event | None = _DECODER.decode(line)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            event = _decode_leniently(line)
        if event and event.v > VERSION:
            raise FormatTooNew(registry_path(), event.v)
        yield event


def _decode_leniently(line: bytes) -> Event | None:
    """Decode a line with lone surrogates, which a path that is not UTF-8 is stored with."""
    try:
        return msgspec.convert(json.loads(line), Event)
    except (msgspec.MsgspecError, ValueError, RecursionError):
        return None
