"""Distil a conversation or a diary into an inbox entry."""

import hashlib
import re
from itertools import islice
from typing import NamedTuple

import msgspec

from cly.ingest.pipeline.quarantine import is_suspicious
from cly.ingest.redaction import Redactor
from cly.publish.inert import inert_block, inert_line
from cly.store.library import Library
from cly.store.model import Entry, Message, Session
from cly.store.system.controls import without_controls
from cly.store.tree.markdown import fenced

_MOST_CHARACTERS = 1500
_FACT_CHARACTERS = 300
_PREVIEW_LINES = 5
_DIARY_MESSAGE = "diary"
_MARK = re.compile(r"^<!-- cly entry ([0-9a-f]{16}) -->[ \t]*$", re.MULTILINE)


class InboxEntry(msgspec.Struct, frozen=True):
    agent: str
    session_id: str
    date: str | None
    masked: bool
    quarantine: bool


class Distilled(NamedTuple):
    item: InboxEntry
    text: str


class _Diary(msgspec.Struct):
    path: str = ""


def entry_key(session: Session) -> str:
    return hashlib.sha256(f"{session.agent}:{session.session_id}".encode()).hexdigest()[:16]


def keys_in(inbox: str) -> set[str]:
    return set(_MARK.findall(inbox))


def diary_path(library: Library, entry: Entry) -> str:
    """Return a diary's path below its directory, or "" for a conversation."""
    if not any(file.name == "item.json" for file in entry.session.native):
        return ""
    try:
        return msgspec.json.decode(b"".join(library.native(entry, "item.json")), type=_Diary).path
    except ValueError:
        return ""


def distil(library: Library, entry: Entry, redactor: Redactor) -> Distilled | None:
    """Make a session's inbox entry, or return None if the assistant never spoke in it."""
    session, message = entry.session, _telling_message(library, entry)
    if not message:
        return None
    # Masked before it is cut, since half a secret matches no rule.
    text = redactor.text(message.content)
    facts = {"session": session.session_id, "project": session.directory}
    if message.id == _DIARY_MESSAGE:
        text, facts["path"] = _preview(text), diary_path(library, entry)
    else:
        facts["messages"] = str(session.message_count)
    text = text.strip()
    text = text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS].rstrip() + "…"
    title = _one_line(redactor.text(session.title))
    said = {name: _one_line(redactor.text(value)) for name, value in facts.items() if value}
    everything = "\n".join([title, *said.values(), text])
    quarantine = message.quarantine or is_suspicious(everything)
    item = InboxEntry(
        session.agent, session.session_id, session.updated, "[REDACTED:" in everything, quarantine
    )
    return Distilled(item, _render(session, title, said, text, quarantine))


def _telling_message(library: Library, entry: Entry) -> Message | None:
    last = None
    for message in library.messages(entry):
        if message.role == "assistant" or message.id == _DIARY_MESSAGE:
            last = message
    return last


def _preview(diary: str) -> str:
    body = re.sub(r"\A---\n.*?\n---\n", "", diary, flags=re.DOTALL)
    lines = (line for line in body.split("\n") if line.strip() and not re.match(r"#+\s", line))
    return "\n".join(islice(lines, _PREVIEW_LINES))


def _render(
    session: Session, title: str, facts: dict[str, str], text: str, quarantine: bool
) -> str:
    """Render an inbox entry, whose text can break out of neither its quotation nor its fence."""
    text = without_controls(text.encode()).decode().replace("<!-- cly entry", "<!-- cly\\ entry")
    lines = [f"- {name}: {inert_line(value)}" for name, value in facts.items()]
    if quarantine:
        # The title or a path may be what gives the orders.
        heading = "quarantined"
        body = "- quarantine: true\n\n" + fenced("\n".join([title, *lines, "", text]), "quarantine")
    else:
        heading = inert_line(title or session.session_id)
        quoted = (f"> {line}".rstrip() for line in inert_block(text).split("\n"))
        body = "\n".join([*lines, "", *quoted])
    when = (session.updated or "undated")[:16].replace("T", " ")
    rendered = f"<!-- cly entry {entry_key(session)} -->\n## {when} · {heading}\n\n{body}\n"
    return without_controls(rendered.encode()).decode()


def _one_line(text: str) -> str:
    return " ".join(text.split())[:_FACT_CHARACTERS]
