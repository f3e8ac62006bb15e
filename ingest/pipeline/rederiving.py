"""Derive prose again from the native copy, after a reader has improved."""

from collections.abc import Iterator

from msgspec.structs import replace

from cly.ingest.agents.registry import reader_for
from cly.ingest.pipeline.compose import ProseWriter
from cly.ingest.pipeline.regrouping import regroup
from cly.ingest.pipeline.report import Captured, Report
from cly.ingest.reader import Reader, ignore_damage
from cly.ingest.redaction import Redactor
from cly.ingest.scan import Problem, cause_of
from cly.store.errors import LibraryDamaged
from cly.store.git.batch import Batch
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.tree.content_ids import PREFIX
from cly.store.tree.copies import message_ids
from cly.store.tree.sessions import native_trees, read_native, write_session


def rederive(library: Library, entries: list[Entry], report: Report) -> None:
    redactor, done = Redactor.configured(), []
    with library.transaction() as transaction:
        for agent, session_id in dict.fromkeys(
            (e.session.agent, e.session.session_id) for e in entries
        ):
            copies = transaction.copies(agent, session_id)
            try:
                readings = list(
                    _read_again(transaction.objects, copies, reader_for(agent), redactor)
                )
            except (OSError, LibraryDamaged):
                raise
            except Exception as error:
                report.problems.append(Problem(agent, copies[0].folder, cause_of(error)))
                continue
            for new, replaced in readings:
                transaction.put_session(new, replaces=[old.tree for old in replaced])
                title, count = new.session.title, new.session.message_count
                done.append(Captured(agent, session_id, "updated", title, count, new.revision))
        commit = transaction.commit("Read again")
    report.commits += [commit] if commit else []
    report.sessions += done


def _read_again(
    objects: Batch, copies: list[Entry], reader: Reader, redactor: Redactor
) -> Iterator[tuple[Entry, list[Entry]]]:
    """Yield each new reading of a session, with the copies that it replaces."""
    derivable = [copy for copy in copies if 0 < copy.session.reader_version <= reader.version]
    for copy in [copy for copy in derivable if _has_imported(objects, copy)]:
        derivable.remove(copy)
        yield derive(objects, copy, reader, redactor), [copy]
    for entry, sides in regroup(objects, derivable, reader):
        if any(side.session.reader_version < reader.version for side in sides):
            yield derive(objects, entry, reader, redactor), sides


def _has_imported(objects: Batch, entry: Entry) -> bool:
    """Return whether an import has added messages, which the native copy lacks."""
    return any(each.startswith(PREFIX) for each in message_ids(objects, entry))


def derive(objects: Batch, entry: Entry, reader: Reader, redactor: Redactor) -> Entry:
    """Return the session as `reader` reads its native copy.

    A reading without prose replaces none.
    """
    old, trees = entry.session, native_trees(objects, entry)
    if _has_imported(objects, entry):
        return write_session(objects, replace(old, reader_version=0), entry.revision, trees)
    parser, prose = reader.parser(None), ProseWriter(objects, redactor)
    for file in old.native:
        for page in read_native(objects, entry, file.name) if file.parsed else ():
            prose.add(parser.feed(file.name, page, ignore_damage))
    prose.add(parser.finish())
    session, revision = prose.describe(old.agent, old.session_id, parser.facts), prose.close()
    if not session.message_count:
        session, revision = old, entry.revision
    session = replace(
        session,
        origin=old.origin,
        project=old.project or session.project,
        native=old.native,
        reader_version=reader.version,
        redactions=old.redactions,
        unreadable_lines=old.unreadable_lines,
        generation=old.generation,
        unredacted=old.unredacted,
    )
    return write_session(objects, session, revision, trees)
