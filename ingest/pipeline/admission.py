"""Whether what a source gave changes the library, and which archived copy it replaces."""

from typing import NamedTuple

from msgspec.structs import replace

from cly.ingest.pipeline.jobs import Cursor, Extracted
from cly.store.git.batch import Batch
from cly.store.model import Entry, Session
from cly.store.tree.copies import message_ids, reads_better
from cly.store.tree.sessions import native_trees, write_session


class Verdict(NamedTuple):
    entry: Entry | None = None  # to archive
    replaces: tuple[str, ...] = ()
    base: str | None = None  # the copy that the source's next lines will extend


def judge(extracted: Extracted, copies: list[Entry], last: Cursor) -> Verdict:
    """`last` tells what this source gave the time before, if that is known."""
    entry, objects = extracted.entry, extracted.batch
    trees = [copy.tree for copy in copies]
    if entry.tree in trees:
        return Verdict(base=entry.tree)
    if base := next((copy for copy in copies if copy.tree == extracted.continues), None):
        # A twin of this file may have given the base, which then differs only in naming its path.
        if last.stamp == extracted.cursor.stamp and _is_same(objects, entry, base):
            return Verdict(base=base.tree)
        return Verdict(entry, (base.tree,), entry.tree)
    if same := next((copy for copy in copies if _is_same(objects, entry, copy)), None):
        return Verdict(base=same.tree)
    ids = set(message_ids(objects, entry)) if copies else set()
    replaced, generation = [], 0
    for copy in copies:
        theirs = set(message_ids(objects, copy))
        if ids > theirs or reads_better(entry.session, copy.session):
            replaced.append(copy.tree)
            generation = max(generation, copy.session.generation)
        elif ids < theirs or (ids == theirs and not _improves(extracted, copy, last)):
            return Verdict()
        elif ids == theirs or _is_from_same_place(entry.session, copy.session):
            # Rewritten. The new content must also win wherever the old copy was synced to.
            replaced += [copy.tree] if ids == theirs else []
            is_rewrite = entry.revision != copy.revision
            generation = max(generation, copy.session.generation + is_rewrite)
    if generation != entry.session.generation:
        session = replace(entry.session, generation=generation)
        entry = write_session(objects, session, entry.revision, native_trees(objects, entry))
    return Verdict(entry, tuple(replaced), entry.tree)


def _is_same(objects: Batch, new: Entry, old: Entry) -> bool:
    return (
        new.revision == old.revision
        and new.session.title == old.session.title
        and new.session.reader_version == old.session.reader_version
        and native_trees(objects, new) == native_trees(objects, old)
    )


def _improves(extracted: Extracted, old: Entry, last: Cursor) -> bool:
    """Of two copies with the same messages. A restored copy, or a truncated one, does not."""
    new = extracted.entry
    was_edited = last.revision not in ("", new.revision)
    if was_edited or _parsed_bytes(old.session) == 0 < _parsed_bytes(new.session):
        return True
    if not _is_from_same_place(new.session, old.session):
        return False
    is_whole = _parsed_bytes(new.session) >= _parsed_bytes(old.session)
    if last.stamp == extracted.cursor.stamp:
        # The source is as it was. It must bring more, or two sources would take turns for ever.
        is_richer = _richness(new.session) > _richness(old.session)
        return new.revision == old.revision and is_whole and is_richer
    return new.revision != old.revision or is_whole


def _richness(session: Session) -> tuple[int, int]:
    return session.reader_version, _parsed_bytes(session)


def _is_from_same_place(new: Session, old: Session) -> bool:
    return new.origin == old.origin and new.directory == old.directory


def _parsed_bytes(session: Session) -> int:
    """The size of the largest parsed file: the transcript, and not a title beside it."""
    return max((file.size for file in session.native if file.parsed), default=0)
