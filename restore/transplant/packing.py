"""Make a bundle from archived sessions."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from cly.ingest.pipeline.scrubbing import redacted_facts
from cly.ingest.redaction import Redactor
from cly.restore.transplant.payload import from_library
from cly.store.bundles.archive import Bundle
from cly.store.bundles.errors import BundleTooLarge
from cly.store.bundles.manifest import (
    FORMAT,
    MOST_MANIFEST_BYTES,
    Manifest,
    encode_manifest,
    excess,
    objection,
    stays_inside,
)
from cly.store.bundles.spool import Spool
from cly.store.library import Library
from cly.store.model import Entry, Session


def pack(
    library: Library, entries: Iterable[Entry], spool: Spool, recipients: Sequence[str] = ()
) -> Bundle:
    """Pack a bundle. The same sessions give the same one, in whatever order they are named."""
    redactor = Redactor.configured()
    ordered = sorted(entries, key=lambda entry: (entry.session.agent, entry.session.session_id))
    sessions = tuple(_spooled(library, entry, redactor, spool) for entry in ordered)
    manifest = Manifest(FORMAT, sessions, tuple(recipients))
    is_long = len(encode_manifest(manifest)) > MOST_MANIFEST_BYTES
    if cause := objection(manifest) or excess(manifest) or (is_long and "its manifest is too long"):
        raise BundleTooLarge(f"No such bundle can be made: {cause}.", hint="Save fewer sessions.")
    return Bundle(manifest, spool)


def _spooled(library: Library, entry: Entry, redactor: Redactor, spool: Spool) -> Session:
    """Spool a session, redacted once more, since a rule may have been added after the capture."""
    session, payload = entry.session, from_library(library, entry)
    counts, files = dict(session.redactions), []
    for file in session.native:
        if stays_inside(file.name):
            redact = redactor.json if file.name.endswith((".jsonl", ".json")) else redactor.plain
            size = spool.add(redact(chunk, counts) for chunk in payload.read(file.name))
            files.append(replace(file, size=size, path=file.path and redactor.text(file.path)))
    return replace(
        redacted_facts(session, redactor),
        native=tuple(files),
        redactions=counts,
        # These tell how the library came by the session, and would give it several refs.
        reader_version=0,
        generation=0,
        unknown_records={},
        unreadable_lines=0,
    )
