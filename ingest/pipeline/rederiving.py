"""Deriving prose again from the native copy, after a reader has improved."""

from msgspec.structs import replace

from cly.ingest.agents.registry import reader_for
from cly.ingest.pipeline.compose import ProseWriter
from cly.ingest.pipeline.report import Captured, Report, commit_subject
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
        for old in entries:
            agent, session_id = old.session.agent, old.session.session_id
            try:
                new = derive(transaction.objects, old, reader_for(agent), redactor)
            except (OSError, LibraryDamaged):
                raise
            except Exception as error:
                report.problems.append(Problem(agent, old.folder, cause_of(error)))
                continue
            transaction.put_session(new, replaces=[old.tree])
            title, count = new.session.title, new.session.message_count
            done.append(Captured(agent, session_id, "updated", title, count, new.revision))
        commit = transaction.commit(commit_subject("Read again", done))
    report.commits += [commit] if commit else []
    report.sessions += done


def derive(objects: Batch, entry: Entry, reader: Reader, redactor: Redactor) -> Entry:
    """The session as `reader` reads its native copy. A reading without prose replaces none."""
    old, trees = entry.session, native_trees(objects, entry)
    if any(each.startswith(PREFIX) for each in message_ids(objects, entry)):
        # An import has added messages that the native copy lacks.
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
        native=old.native,
        reader_version=reader.version,
        redactions=old.redactions,
        unreadable_lines=old.unreadable_lines,
        generation=old.generation,
    )
    return write_session(objects, session, revision, trees)
