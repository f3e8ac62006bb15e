"""Write a conversation as a note, and what stays of the note that was there before.

A marker line parts the user's share of a note from the transcript. It holds a hash of the
transcript, so any machine can tell from the note alone whether someone has edited it.
"""

import hashlib
import re
from collections.abc import Iterable
from typing import NamedTuple

from cly.publish.notes.frontmatter import render_frontmatter, split_frontmatter
from cly.store.errors import ClyError
from cly.store.model import Entry
from cly.store.system.encoding import decode_text

_MARKER = re.compile(
    r"^<!-- cly transcript: (\d{1,12}) messages, revision (\w+), text (\w+)\b.*-->[ \t]*\n",
    re.MULTILINE,
)
_LINK = re.compile(r"\[\[[^\[\]]+\]\]|\]\([^()]{0,500}1-Projects/")


class OldNote(NamedTuple):
    head: str  # the frontmatter, and all that the user wrote above the marker
    links: list[str]  # lines with links that were added to the transcript
    is_edited: bool  # in any other way, or written by something else
    messages: int = 0
    revision: str = ""


def compose(entry: Entry, transcript: str, old: OldNote | None = None) -> bytes:
    session = entry.session
    head = old.head if old else _frontmatter(entry)
    marker = (
        f"<!-- cly transcript: {session.message_count} messages, revision {entry.revision}, "
        f"text {_digest(transcript.split(chr(10)))}. Write your own notes above this line. -->"
    )
    blocks = [
        head.rstrip("\n"),
        "\n".join(old.links if old else ()),
        marker,
        transcript.rstrip("\n"),
    ]
    return ("\n\n".join(filter(None, blocks)) + "\n").encode()


def read_old_note(data: bytes, path: str, entry: Entry, transcripts: Iterable[str]) -> OldNote:
    """Read what must be kept of a session's existing note.

    A line that one of `transcripts` has is not taken for a link of the user's.
    """
    hint = "Mend the note or move it away, then run the command again."
    try:
        block, values, body = split_frontmatter(decode_text(data, guess_for=path))
    except ValueError as cause:
        message = f"The frontmatter of {path} cannot be kept: {cause}."
        raise ClyError(message, hint=hint, code="note-malformed") from None
    if values.get("session_id", entry.session.session_id) != entry.session.session_id:
        message = f"The frontmatter of {path} names another session."
        raise ClyError(message, hint=hint, code="note-conflict")
    marker = _MARKER.search(body)
    lines = body[marker.end() if marker else 0 :].split("\n")
    if marker and _digest(lines) == marker[3]:
        links = []
    else:
        said = {line.strip() for text in transcripts for line in text.split("\n")}
        links = [line for line in lines if _LINK.search(line) and line.strip() not in said]
    if not marker:
        return OldNote(block, links, is_edited=True)
    added = set(links)
    is_edited = _digest(line for line in lines if line not in added) != marker[3]
    return OldNote(block + body[: marker.start()], links, is_edited, int(marker[1]), marker[2])


def _frontmatter(entry: Entry) -> str:
    """Render only the facts that a growing conversation does not change.

    Later captures keep this block.
    """
    session = entry.session
    return render_frontmatter(
        {
            "title": session.title,
            "type": "session",
            "agent": session.agent,
            "session_id": session.session_id,
            "started": session.started,
            "directory": session.directory,
        }
    )


def _digest(lines: Iterable[str]) -> str:
    """Hash lines without the blank ones and trailing spaces.

    Editors change those of their own accord.
    """
    text = "\n".join(filter(None, map(str.rstrip, lines)))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
