"""A conversation's title and last words, from the two ends of a file that may be huge."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cly.ingest.agents.registry import reader_for
from cly.ingest.reader import SourceFile, ignore_damage
from cly.ingest.redaction import Redactor
from cly.ingest.scan import Scan
from cly.store.errors import ClyError
from cly.store.model import Message
from cly.store.system.log_ends import log_ends

_END_BYTES = 512 << 10
_LAST_MESSAGES = 6
_TITLE_LETTERS = 80


class Preview(NamedTuple):
    """Redacted. Empty for a history that cannot be read."""

    title: str = ""
    last_words: tuple[tuple[str, str], ...] = ()  # role and text


def read_preview(agent: str, session_id: str, path: str, redactor: Redactor) -> Preview:
    try:
        title, messages = _read(agent, session_id, path)
    except (ClyError, OSError, ValueError):
        return Preview()
    words = tuple((message.role, redactor.text(message.content)) for message in messages)
    return Preview(" ".join(redactor.text(title).split())[:_TITLE_LETTERS], words)


def _read(agent: str, session_id: str, path: str) -> tuple[str, Iterable[Message]]:
    reader = reader_for(agent)
    sources = reader.discover(Path(path), Scan(agent))
    source = next((each for each in sources if each.session_id == session_id), None)
    parser = reader.parser(None)

    def messages() -> Iterator[Message]:
        for file in reader.files(source, lambda *_: None) if source else ():
            for chunk in _ends(file) if file.parsed else ():
                yield from parser.feed(file.name, chunk, ignore_damage)
        yield from parser.finish()

    first_prompt, last = "", deque[Message](maxlen=_LAST_MESSAGES)
    for message in messages():
        first_prompt = first_prompt or (message.content if message.role == "user" else "")
        last.append(message)
    return parser.facts.title or first_prompt, last


def _ends(file: SourceFile) -> Iterator[bytes]:
    """Whole lines from the start and the end."""
    if file.path is None:
        yield from _streamed_ends(file.produce() if file.produce else ())
    elif os.path.getsize(file.path) <= 2 * _END_BYTES:
        yield Path(file.path).read_bytes()
    elif file.format == "jsonl":
        yield from log_ends(file.path, _END_BYTES)


def _streamed_ends(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """A database's rows have no end to seek to, so the middle is read and dropped."""
    held, is_past_start = bytearray(), False
    for piece in pieces:
        held += piece
        if len(held) > 2 * _END_BYTES and (cut := held.rfind(b"\n", 0, -_END_BYTES) + 1):
            if not is_past_start:
                yield bytes(held[:cut])
            del held[:cut]
            is_past_start = True
    yield bytes(held)
