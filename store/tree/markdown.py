"""Render messages as Markdown, with suspicious text fenced and no control character left."""

import re
from collections.abc import Iterable

from cly.store.model import Message
from cly.store.system.controls import without_controls


def fenced(text: str, label: str) -> str:
    """Return a code block that no line of `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{label}\n{text}\n{fence}"


def render_messages(messages: Iterable[Message]) -> bytes:
    sections = []
    for message in messages:
        when = f", {message.time[:10]} {message.time[11:19]} UTC" if message.time else ""
        body = fenced(message.content, "quarantine") if message.quarantine else message.content
        sections.append(f"## {message.role.title()}{when}\n\n{body}\n\n")
    return without_controls("".join(sections).encode())
