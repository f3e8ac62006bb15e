"""Messages as Markdown, with suspicious text fenced and no control character left."""

import re
from collections.abc import Iterable

from cly.store.model import Message

_C0 = bytes(set(range(32)) - {9, 10} | {127})
_CONTROLS = re.compile(rb"[\x00-\x08\x0b-\x1f\x7f]|\xc2[\x80-\x9f]")


def fenced(text: str, label: str) -> str:
    """A code block that no line of `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{label}\n{text}\n{fence}"


def render_messages(messages: Iterable[Message]) -> bytes:
    sections = []
    for message in messages:
        when = f" · {message.time[:10]} {message.time[11:19]} UTC" if message.time else ""
        body = fenced(message.content, "quarantine") if message.quarantine else message.content
        sections.append(f"## {message.role.title()}{when}\n\n{body}\n\n")
    return without_controls("".join(sections).encode())


def without_controls(text: bytes) -> bytes:
    """`cat` and `git log -p` put Markdown on a terminal as it is."""
    if b"\xc2" not in text.replace(b"\xc2\xb7", b"") and len(text.translate(None, _C0)) == len(
        text
    ):
        return text
    return _CONTROLS.sub(lambda found: b"\\x%02x" % found[0][-1], text.replace(b"\r\n", b"\n"))
