"""Which copies of one session stay. Capture, import and sync all go by this rule."""

import hashlib
from collections.abc import Iterable

from msgspec.structs import replace

from cly.store.git.objects import Readable
from cly.store.model import Entry, Session
from cly.store.tree.content_ids import PREFIX, content_ids
from cly.store.tree.layout import session_folder
from cly.store.tree.redaction_match import differ_by_redaction
from cly.store.tree.sessions import read_messages


def message_ids(objects: Readable, entry: Entry) -> list[str]:
    return [message.id for message in read_messages(objects, entry)]


def native_bytes(session: Session) -> int:
    return sum(file.size for file in session.native)


def settle(objects: Readable, copies: Iterable[Entry]) -> list[Entry]:
    """Drop each copy that another one extends, and give the rest their folders, the main one first.

    The result depends on the set of copies alone, not on their order or on any clock.
    """
    distinct = list({copy.tree: copy for copy in copies}.values())
    distinct = [
        a for a in distinct if not any(reads_better(b.session, a.session) for b in distinct)
    ]
    if len(distinct) < 2:
        return [replace(copy, folder=session_folder(copy.session)) for copy in distinct]
    ids = {copy.tree: message_ids(objects, copy) for copy in distinct}
    kept: list[Entry] = []
    for copy in sorted(distinct, key=lambda c: (_extent(ids[c.tree]), _rank(c)), reverse=True):
        if not any(_has_all(objects, longer, copy, ids) for longer in kept):
            kept.append(copy)
    # Ordered by ids and not by length, so that the sides keep their names as they grow.
    kept.sort(key=lambda copy: (-copy.session.generation, ids[copy.tree], copy.tree))
    placed: list[Entry] = []
    earlier = set[str]()
    for copy in kept:
        variant = _variant(ids[copy.tree], earlier) if placed else ""
        placed.append(replace(copy, folder=session_folder(copy.session, variant)))
        earlier.update(ids[copy.tree])
    return placed


def reads_better(new: Session, old: Session) -> bool:
    """Whether `new` is the same records, or more, through a later reader."""
    return (
        new.reader_version > old.reader_version > 0
        and new.origin == old.origin
        and new.generation == old.generation
        and native_bytes(new) >= native_bytes(old) > 0
    )


def _has_all(objects: Readable, copy: Entry, other: Entry, ids: dict[str, list[str]]) -> bool:
    """An imported message has no id of the agent's, and is matched by what it says."""
    missing = set(ids[other.tree]).difference(ids[copy.tree])
    if missing and all(each.startswith(PREFIX) for each in missing):
        missing.difference_update(content_ids(read_messages(objects, copy)))
        pairs = zip(read_messages(objects, copy), read_messages(objects, other), strict=False)
        if missing:
            missing -= {theirs.id for ours, theirs in pairs if differ_by_redaction(ours, theirs)}
    return not missing


def _extent(ids: list[str]) -> tuple[int, int]:
    return len(ids), sum(not each.startswith(PREFIX) for each in ids)


def _rank(copy: Entry) -> tuple[int, int, str]:
    return copy.session.generation, native_bytes(copy.session), copy.tree


def _variant(ids: list[str], earlier: set[str]) -> str:
    """Named after the first message that no earlier side has."""
    own = next((each for each in ids if each not in earlier), "\n".join(ids))
    return hashlib.sha256(own.encode()).hexdigest()[:8]
