"""Decide whether what a source gave changes the library, and which archived copies it replaces."""

from typing import NamedTuple

from msgspec.structs import replace

from cly.ingest.pipeline.jobs import Cursor, Extracted
from cly.store.git.batch import Batch
from cly.store.git.reach import tree_objects
from cly.store.model import Entry, Session
from cly.store.tree.comparison import Comparison, parsed_bytes
from cly.store.tree.copies import fold
from cly.store.tree.sessions import write_session


class Verdict(NamedTuple):
    entry: Entry | None = None  # to archive
    replaces: tuple[str, ...] = ()
    base: str | None = None  # the copy that the source's next lines will extend


def judge(extracted: Extracted, copies: list[Entry], last: Cursor) -> Verdict:
    """Unite a reading with the archived copies. `last` tells what the source gave before."""
    entry, comparison = extracted.entry, Comparison(extracted.batch)
    if not copies or any(copy.tree == entry.tree for copy in copies):
        return Verdict(None if copies else entry, base=entry.tree)
    from_here = [copy for copy in copies if _is_from_same_place(entry.session, copy.session)]
    latest = max((copy.session.generation for copy in from_here), default=0)
    entry, replaced = fold(
        comparison,
        _in_generation(comparison, entry, latest),
        sorted(copies, key=lambda copy: (copy.revision != last.revision, copy not in from_here)),
        lambda _, copy: _improves(extracted, copy, last),
        extracted.continues,
    )
    if same := next((copy for copy in copies if _is_same(comparison, entry, copy)), None):
        return Verdict(base=_base(extracted, same))
    # After a rewrite the new content is the main side, also wherever the old one was synced to.
    left = [copy.session.generation for copy in from_here if copy.tree not in replaced]
    if left and (entry.session.generation <= max(left) or not replaced):
        entry = _in_generation(comparison, entry, max(left) + 1)
    if entry.tree != extracted.entry.tree:
        _keep_only(extracted.batch, entry)
    return Verdict(entry, replaced, _base(extracted, entry))


def _keep_only(batch: Batch, entry: Entry) -> None:
    """Drop the pages that uniting replaced. They may hold what the archive has redacted."""
    needed = tree_objects(batch, entry.tree)
    batch.places = {oid: place for oid, place in batch.places.items() if oid in needed}


def _base(extracted: Extracted, archived: Entry) -> str | None:
    """Return the archived tree from which the next reading goes on, if there is one.

    Reading can go on only where the archived prose is just what the source gave.
    """
    return archived.tree if archived.revision == extracted.entry.revision else None


def _trees(comparison: Comparison, entry: Entry) -> dict[str, str]:
    return {file.name: tree for file, tree in comparison.versions(entry)}


def _in_generation(comparison: Comparison, entry: Entry, generation: int) -> Entry:
    if generation <= entry.session.generation:
        return entry
    session = replace(entry.session, generation=generation)
    return write_session(comparison.objects, session, entry.revision, _trees(comparison, entry))


def _is_same(comparison: Comparison, new: Entry, old: Entry) -> bool:
    """Return whether the two differ at most in where they were read, as twin files do."""

    def content(entry: Entry) -> tuple[object, ...]:
        session = entry.session
        facts = session.title, session.reader_version, session.project, set(session.all_branches)
        return entry.revision, facts, _trees(comparison, entry)

    return new.revision == old.revision and content(new) == content(old)


def _improves(extracted: Extracted, old: Entry, last: Cursor) -> bool:
    """Return whether a reading replaces a copy with the same messages.

    A restored copy, or a truncated one, does not.
    """
    new = extracted.entry.session
    if new.reader_version != old.session.reader_version > 0:
        return new.reader_version > old.session.reader_version
    if parsed_bytes(old.session) == 0 < parsed_bytes(new):
        return True
    if not _is_from_same_place(new, old.session):
        return False
    is_whole = not new.native or parsed_bytes(new) >= parsed_bytes(old.session)
    if last.stamp == extracted.cursor.stamp:
        # The source is as it was. It must bring more, or two sources would take turns for ever.
        return is_whole and _richness(new) > _richness(old.session)
    return is_whole or extracted.entry.revision != old.revision


def _richness(session: Session) -> tuple[int, int]:
    return session.reader_version, parsed_bytes(session)


def _is_from_same_place(new: Session, old: Session) -> bool:
    return new.origin == old.origin and new.directory == old.directory
