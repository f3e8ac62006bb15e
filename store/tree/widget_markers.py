"""Turn the markers that ChatGPT's own pages draw as widgets into the words that they show.

The library's rule for copies needs this too, because earlier imports stored the markers.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from cly.store.model import Message
from cly.store.system.text import well_formed
from cly.store.tree.content_ids import PREFIX

# A marker is U+E200, its kind, its arguments after U+E202 each, and U+E201. An answer that was
# stopped can end inside one. U+E203 to U+E206 enclose passages that are ordinary text.
_MARKER = re.compile(
    "( ?)\ue200([a-z_]+)(?:\ue202([^\ue200\ue201]*))?(?:\ue201|\\Z)|[\ue203-\ue206]"
)
_REFERENCE = re.compile(r"turn\d+[a-z]+\d+")
_LABELLED = ("url", "link", "link_title", "video", "movie")


def without_markers(text: str) -> str:
    """Return the text with each name and link written out, and citations and widgets removed."""
    return well_formed(_MARKER.sub(_replacement, text))


def as_shown(messages: Iterable[Message]) -> list[Message]:
    """Return the messages, with each imported one as an import would store it today."""
    shown = []
    for message in messages:
        if not (message.id.startswith(PREFIX) and _MARKER.search(message.content)):
            shown.append(message)
        elif (text := without_markers(message.content)).strip():
            shown.append(replace(message, content=text))
    return shown


def _replacement(marker: re.Match[str]) -> str:
    space, kind, arguments = marker.groups("")
    words = _words(kind, arguments.split("\ue202"))
    following = marker.string[marker.end() : marker.end() + 1]
    # The space before a citation goes with it, unless a word follows at once.
    return space + words if words or following.isalnum() else ""


def _words(kind: str, arguments: list[str]) -> str:
    label, *rest = arguments
    if kind.endswith("entity") or kind == "product":
        return _name(label)
    if kind not in _LABELLED or _REFERENCE.fullmatch(label):
        return ""
    address = next((each for each in rest if each.startswith(("https://", "http://"))), None)
    return f"[{label}]({address})" if address else label


def _name(argument: str) -> str:
    """Return the name in `["city", "Oslo", "capital of Norway"]`, or in a bare `Oslo`."""
    if not argument.startswith(("[", "{")):
        return argument
    with suppress(ValueError, RecursionError):
        value = json.loads(argument)
        names = [value.get("name")] if isinstance(value, dict) else value[1:2] or value
        return next((name for name in names if isinstance(name, str)), "")
    quoted: list[str] = re.findall(r'"([^"]*)"', argument)
    return "".join(quoted[1:2])
