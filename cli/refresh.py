"""Capturing what is new before a command reads the library."""

import sqlite3

from cly.cli.interaction import progress_bar
from cly.cli.output import warn
from cly.store.errors import LibraryBusy
from cly.store.library import Library


def refresh(library: Library, *, skip: bool = False) -> None:
    """Capture what is new, unless another writer is at work or the disk cannot be written."""
    if skip:
        return
    from cly.ingest.capture import Request, capture

    try:
        with progress_bar("Capturing") as progress:
            report = capture(library, Request(wait=0), progress)
    except LibraryBusy:
        return
    except (OSError, sqlite3.OperationalError) as error:
        warn(f"could not capture what is new: {error}")
        return
    if report.problems:
        more = len(report.problems) - 1
        warn(f"{report.problems[0]}" + (f" ({more} more in `cly document status`)" if more else ""))
