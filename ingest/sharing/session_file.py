"""Write and read one shared session as a bundle whose first member is the session's prose."""

import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from cly.ingest.pipeline.compose import ProseWriter
from cly.ingest.pipeline.scrubbing import RuleScrubber
from cly.ingest.reader import Facts
from cly.ingest.redaction import Redactor
from cly.store.bundles.archive import Bundle, read_bundle, write_bundle
from cly.store.bundles.manifest import FORMAT, Manifest, stays_inside
from cly.store.bundles.spool import Spool
from cly.store.git.batch import Batch
from cly.store.git.objects import Writable
from cly.store.library import Library
from cly.store.model import Entry, Message, NativeFile, Session
from cly.store.shares.parts import PartRefused
from cly.store.shares.settings import Share
from cly.store.system.controls import plain_line
from cly.store.system.times import stored_time
from cly.store.tree.layout import owner_prefix, session_folder
from cly.store.tree.native_union import is_other_version
from cly.store.tree.pages import NATIVE_PAGE_BYTES, PageWriter, list_pages, write_pages
from cly.store.tree.sessions import decode_page, read_native, write_session

MOST_BYTES = 4 << 30  # Nobody is asked before a fetch, so a session must not fill the disk.

_PROSE = "cly-prose.jsonl"
_MOST_DESCRIPTION_BYTES = 64 << 10


def pack(library: Library, entry: Entry, share: Share, scrubber: RuleScrubber, path: Path) -> str:
    """Write a session under today's redaction rules, and return the file's digest."""
    objects = Batch(path.parent, library.objects)
    try:
        clean = scrubber.session(objects, entry)
        with Spool() as spool:
            pages = map(objects.read, list_pages(objects, clean.revision, ".jsonl"))
            files = [NativeFile(_PROSE, spool.add(pages))]
            for file in () if share.prose_only else clean.session.native:
                if stays_inside(file.name) and not is_other_version(file):
                    spool.add(read_native(objects, clean, file.name))
                    files.append(replace(file, path=file.path and scrubber.text(file.path)))
            session = replace(_described(clean.session), native=tuple(files))
            return write_bundle(Bundle(Manifest(FORMAT, (session,)), spool), path)
    finally:
        objects.discard()


def unpack(
    objects: Writable, path: Path, folder: str, owner: str, share: Share, redactor: Redactor
) -> Entry:
    """Store a teammate's session, which their part lists under `folder`. Nothing in it is trusted.

    Its prose goes through this machine's redaction and quarantine, and its project is the share's.
    """
    variant = folder.partition("~")[2]
    with Spool() as spool:
        theirs, *others = read_bundle(path, spool, MOST_BYTES).sessions
        if others or not _is_sound(theirs, folder, variant):
            raise PartRefused("It is not the session that the part names.")
        prose = ProseWriter(objects, redactor)
        for piece in spool.read(0):
            prose.add(map(_with_sound_time, decode_page(piece)))
        files = theirs.native[1:]
        trees = {f.name: _paged(objects, spool.read(n)) for n, f in enumerate(files, 1)}
    facts = Facts(
        title=theirs.title,
        started=stored_time(theirs.started),
        updated=stored_time(theirs.updated),
        directory=theirs.directory,
        branch=theirs.branch,
        branches=list(theirs.branches),
        model=theirs.model,
        forked_from=theirs.forked_from,
    )
    session = replace(
        prose.describe(theirs.agent, theirs.session_id, facts),
        owner=owner,
        project=share.as_project(theirs.project.place if theirs.project else ""),
        origin=theirs.origin,
        native=files,
    )
    entry = write_session(objects, session, prose.close(), trees)
    return replace(entry, folder=owned_folder(folder, owner))


def owned_folder(folder: str, owner: str) -> str:
    """Return where the library of teammates' sessions has what its owner keeps in `folder`."""
    month, _, name = folder.rpartition("/")
    return f"{month}/{owner_prefix(owner)}{name}"


def _described(session: Session) -> Session:
    """Name each field that leaves this machine, so that no later one does by itself."""
    return Session(
        agent=session.agent,
        session_id=session.session_id,
        title=session.title,
        started=session.started,
        updated=session.updated,
        directory=session.directory,
        project=session.project,
        branch=session.branch,
        branches=session.branches,
        model=session.model,
        forked_from=session.forked_from,
        message_count=session.message_count,
        origin=session.origin,
    )


def _is_sound(session: Session, folder: str, variant: str) -> bool:
    names = session.agent + session.session_id
    return bool(
        re.fullmatch("[0-9a-f]{8}|", variant)
        and session.agent
        and session.session_id
        and plain_line(names) == names
        and session_folder(session, variant) == folder
        and [file.name for file in session.native[:1]] == [_PROSE]
        and len(msgspec.json.encode(replace(session, native=()))) <= _MOST_DESCRIPTION_BYTES
    )


def _with_sound_time(message: Message) -> Message:
    return replace(message, time=stored_time(message.time))


def _paged(objects: Writable, pieces: Iterable[bytes]) -> str:
    pages = PageWriter(objects, NATIVE_PAGE_BYTES)
    for piece in pieces:
        pages.write(piece)
    return write_pages(objects, {"": pages.close()})
