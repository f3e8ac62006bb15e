"""Find where a session's text may live on, out of reach of an erasure or a redaction."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from cly.store.errors import LibraryDamaged
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.model import Entry, Message
from cly.store.tree.receipts import Receipts

_TELLING_LETTERS = 200
_MOST_MAPPED_BYTES = 64 << 20


class Trace(Struct, frozen=True):
    kind: Literal["source", "fork", "recalled", "notes", "original", "bundles", "held"]
    session: str | None
    where: str


def traces_of(library: Library, entries: Sequence[Entry], *, forks: bool = True) -> list[Trace]:
    if not entries:
        return []
    published = [Receipts(library, "publication"), Receipts(library, "note")]
    published += [Receipts(library, "filing"), Receipts(library, "upload")]
    traces = []
    for entry in entries:
        session, origin = entry.session, entry.session.origin
        if origin:
            paths = [file.path for file in session.native if file.parsed and file.path]
            place = "/".join([origin.store, *paths[-1:]])
            traces.append(Trace("source", entry.name, f"{origin.host}:{place}"))
        if any(receipts.of(session) for receipts in published):
            traces.append(Trace("notes", entry.name, "notes that were filed or published from it"))
        for path in _original_files(library, entry):
            traces.append(Trace("original", entry.name, path))
    traces += [*_forks(library, entries), *_recalls(library, entries)] if forks else []
    traces.append(Trace("bundles", None, "any bundle (`cly delete REF`), export or backup"))
    return list(dict.fromkeys(traces))


def _original_files(library: Library, entry: Entry) -> Iterator[str]:
    """Yield the original cly's files of a session.

    They lie among the derived ones, and are never deleted.
    """
    from cly.store.caches.derived import is_derived

    for suffix in (".json", ".md"):
        path = library.root / f"{entry.folder}{suffix}"
        if path.exists() and not is_derived(path):
            yield str(path)


def _forks(library: Library, entries: Sequence[Entry]) -> Iterator[Trace]:
    """Yield other sessions that name one as their parent, or repeat one of its messages."""
    owners = {_mark(m): entry.name for entry in entries for m in library.messages(entry)}
    parents = {(e.session.agent, e.session.session_id): e.name for e in entries}
    for other in library.sessions(Filter(unlisted=True)):
        session = other.session
        if (session.agent, session.session_id) in parents:
            continue
        named = parents.get((session.agent, session.forked_from or session.subagent_of or ""))
        shared = (owners.get(_mark(message)) for message in library.messages(other))
        if owner := named or next(filter(None, shared), None):
            yield Trace("fork", owner, other.name)


def _recalls(library: Library, entries: Sequence[Entry]) -> Iterator[Trace]:
    """Yield the other sessions that were shown one: `cly mcp` names whatever it quotes."""
    keys = {(entry.session.agent, entry.session.session_id) for entry in entries}
    names = {
        json.dumps(name, ensure_ascii=only)[1:-1].encode(): name
        for name in map(":".join, keys)
        for only in (False, True)
    }
    pattern = re.compile(rb"(%s)(?![\w-])" % b"|".join(map(re.escape, names)))
    mapped = 0
    for other in library.sessions(Filter(unlisted=True)):
        if (other.session.agent, other.session.session_id) in keys:
            continue
        found = set()
        for text in _readable_texts(library, other):
            found.update(pattern.findall(text))
            if (mapped := mapped + len(text)) > _MOST_MAPPED_BYTES:
                library.objects.close()  # What was read of a mapped pack would stay in memory.
                mapped = 0
        yield from (Trace("recalled", names[name], other.name) for name in sorted(found))


def _readable_texts(library: Library, entry: Entry) -> Iterator[bytes]:
    """Yield those of a session's native pages and messages that can be read.

    Damage in another session is for `verify` to report, and must not block an erasure.
    """
    for file in entry.session.native:
        with suppress(LibraryDamaged):
            yield from library.native(entry, file.name)
    with suppress(LibraryDamaged):
        yield from (message.content.encode() for message in library.messages(entry))


def _mark(message: Message) -> int:
    """Return a hash by which copies of a message are recognised.

    A long text is a copy under any id. A short one, such as "yes", is one only with its id and
    time.
    """
    is_long = len(message.content) >= _TELLING_LETTERS
    return hash(message.content if is_long else (message.id, message.time, message.content))
