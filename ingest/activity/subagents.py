"""Read a subagent's conversation, numbered as in the viewer, exports and the search."""

from collections.abc import Iterator

from msgspec.structs import replace

from cly.ingest.activity import native
from cly.ingest.pipeline.quarantine import is_suspicious
from cly.store.errors import SessionNotFound
from cly.store.library import Library
from cly.store.model import Entry, Message


def subagent_messages(library: Library, entry: Entry, name: str) -> Iterator[Message]:
    if native.parts(entry.session).get(name) != "subagent":
        raise SessionNotFound(
            f"{entry.name} has no subagent {name!r}.", hint="The session's page lists them."
        )
    seen = set()
    for message in native.subagent_messages(entry.session.agent, library.native(entry, name)):
        if not message.id or message.id not in seen:
            seen.add(message.id)
            yield replace(message, quarantine=is_suspicious(message.content))
