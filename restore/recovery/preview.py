"""Read a conversation's title and last words from the two ends of a file that may be huge."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cly.ingest.agents.registry import reader_for
from cly.ingest.reader import Facts
from cly.ingest.redaction import Redactor
from cly.ingest.scan import Scan
from cly.restore.runs.histories import read_ends
from cly.store.errors import ClyError
from cly.store.model import Message

_LAST_MESSAGES = 6
_TITLE_LETTERS = 80


class Preview(NamedTuple):
    """This holds a redacted title and last words, which are empty for an unreadable history."""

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
    sources = reader_for(agent).discover(Path(path), Scan(agent))
    source = next((each for each in sources if each.session_id == session_id), None)
    facts, messages = read_ends(agent, source) if source else (Facts(), [])
    first_prompt = next((each.content for each in messages if each.role == "user"), "")
    return facts.title or first_prompt, messages[-_LAST_MESSAGES:]
