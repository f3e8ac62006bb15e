"""A conversation's title and last words, from the two ends of a file that may be huge."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from cly.ingest.reader import SourceFile, ignore_damage
from cly.ingest.redaction import Redactor
from cly.ingest.registry import reader_for
from cly.ingest.scan import Scan
from cly.store.errors import ClyError
from cly.store.model import Message

_END_BYTES = 512 << 10
_LAST_MESSAGES = 6
_TITLE_LETTERS = 80


class Glimpse(NamedTuple):
    """Redacted. Empty for a history that cannot be read."""

    title: str = ""
    last_words: tuple[tuple[str, str], ...] = ()  # role and text


def glimpse(agent: str, session_id: str, path: str, redactor: Redactor) -> Glimpse:
    try:
        title, messages = _read(agent, session_id, path)
    except (ClyError, OSError, ValueError):
        return Glimpse()
    words = tuple((message.role, redactor.text(message.content)) for message in messages)
    return Glimpse(" ".join(redactor.text(title).split())[:_TITLE_LETTERS], words)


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
        head = bytearray()
        for piece in file.produce() if file.produce else ():
            if len(head := head + piece) > _END_BYTES:
                del head[head.rfind(b"\n") + 1 :]
                break
        yield bytes(head)
        return
    with open(file.path, "rb") as stream:
        size = os.fstat(stream.fileno()).st_size
        if size <= 2 * _END_BYTES:
            yield stream.read()
        elif file.format == "jsonl":
            yield stream.read(_END_BYTES).rpartition(b"\n")[0] + b"\n"
            stream.seek(size - _END_BYTES)
            yield stream.read(_END_BYTES).partition(b"\n")[2]
