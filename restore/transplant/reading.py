"""Read a bundle's conversations without restoring them, and without archiving them."""

import weakref
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from cly.ingest.agents.registry import reader_for
from cly.ingest.pipeline.rederiving import derive
from cly.ingest.redaction import Redactor
from cly.ingest.scan import cause_of
from cly.store.bundles.archive import Bundle
from cly.store.bundles.errors import BundleUnreadable
from cly.store.bundles.shelf import Shelf
from cly.store.bundles.spool import scratch_folder
from cly.store.git.batch import Batch
from cly.store.git.objects import EMPTY_TREE
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.tree.pages import NATIVE_PAGE_BYTES, PageWriter, write_pages
from cly.store.tree.sessions import write_session


class OpenBundle(NamedTuple):
    ref: str
    store: str
    library: Library  # holds only these sessions; its folder goes when it is no longer used
    entries: list[Entry]


def open_bundle(name: str, store: str | None, key: str | None) -> OpenBundle:
    """Unpack a bundle into a temporary library, so that it reads like any archived session."""
    with ExitStack() as stack, Shelf.open(store, key=key) as shelf:
        ref = shelf.resolve(name)
        folder = stack.enter_context(scratch_folder())
        library = Library(folder / "library")
        with shelf.fetch(ref) as bundle, library, library.transaction() as transaction:
            entries = list(_unpacked(bundle, transaction.objects))
            for entry in entries:
                transaction.put_session(entry)
            transaction.commit("Unpack")
        weakref.finalize(library, stack.pop_all().close)
    return OpenBundle(ref, shelf.url, library, entries)


def _unpacked(bundle: Bundle, objects: Batch) -> Iterator[Entry]:
    redactor, numbers = Redactor.configured(), count()
    for session in bundle.manifest.sessions:
        trees = {}
        for file in session.native:
            pages = PageWriter(objects, NATIVE_PAGE_BYTES)
            for piece in bundle.spool.read(next(numbers)):
                pages.write(piece)
            trees[file.name] = write_pages(objects, {"": pages.close()})
        try:
            bare = write_session(objects, replace(session, message_count=0), EMPTY_TREE, trees)
            yield derive(objects, bare, reader_for(session.agent), redactor)
        except OSError:
            raise
        except Exception as error:  # The records are someone else's, and may be anything.
            raise BundleUnreadable(f"a session in it cannot be read ({cause_of(error)})") from None
