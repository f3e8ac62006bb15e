"""Import everything that a `document import` command line names, in one commit."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from cly.ingest.importing.importer import Importer
from cly.ingest.importing.inputs import read_items
from cly.ingest.importing.original_library import add_library, is_original_library
from cly.ingest.importing.report import Report
from cly.store.library import Library


def import_files(library: Library, sources: Sequence[str], *, dry_run: bool = False) -> Report:
    """Import the conversations in `sources`.

    What cannot be imported is in the report, and stops nothing else.
    """
    with ExitStack() as stack:
        importer = Importer(library, stack, dry_run=dry_run)
        for source in sources:
            path = Path(source)
            folder = path.parent if path.name == "index.json" else path
            if source != "-" and is_original_library(folder):
                add_library(importer, folder)
                continue
            for item in read_items(source):
                if conversation := importer.read(item):
                    importer.add(conversation)
        return importer.finish()
