"""Import, once, what the original cly left in the library's own folder."""

import os
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from cly.store.library import Library
from cly.store.system.files import write_atomic

if TYPE_CHECKING:
    from cly.ingest.importing.report import Report

_MARKER = "original-imported"


def import_original_once(library: Library) -> "Report | None":
    """Import the original cly's files in the library's folder.

    Call it after a capture. Where there is nothing to do, it returns None at the cost of one stat.

    A changed index means that the original is still in use, and leads to another import.
    """
    try:
        index = os.stat(library.root / "index.json")
    except OSError:
        return None
    marker, stamp = library.cache_folder / _MARKER, f"{index.st_size} {index.st_mtime_ns}".encode()
    with suppress(OSError):
        if marker.read_bytes() == stamp:
            return None

    from cly.ingest.importing.importer import Importer
    from cly.ingest.importing.original_library import add_library, is_original_library

    if not is_original_library(library.root):
        return None
    with ExitStack() as stack:
        importer = Importer(library, stack)
        add_library(importer, library.root)
        report = importer.finish()
    write_atomic(marker, stamp, durable=False)
    return report
