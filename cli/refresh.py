"""Bring the library and its indexes up to date before a command reads them."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cly.cli.interaction import progress_bar
from cly.cli.output import warn
from cly.store.errors import LibraryBusy
from cly.store.library import Library

if TYPE_CHECKING:
    from cly.ingest.activity.index import Activity


def refresh(library: Library, *, skip: bool = False) -> None:
    """Capture what is new, unless another writer is at work or the disk cannot be written."""
    if skip:
        return
    from cly.cli.capturing import recorded_capture
    from cly.ingest.capture import Request

    try:
        with progress_bar("Capturing") as progress:
            report = recorded_capture(library, Request(wait=0), progress)
    except LibraryBusy:
        return
    except (OSError, sqlite3.OperationalError) as error:
        warn(f"could not capture what is new: {error}")
        return
    if report.problems:
        more = len(report.problems) - 1
        warn(f"{report.problems[0]}" + (f" ({more} more in `cly document status`)" if more else ""))


@contextmanager
def indexed(library: Library, *, words: bool = False) -> Iterator["Activity"]:
    """Yield the activity index once it is up to date."""
    from cly.ingest.activity.index import Activity

    with Activity(library) as activity:
        with progress_bar("Reading tool calls") as progress:
            activity.update(progress)
        if words:
            from cly.ingest.activity.tool_search import update_words

            with progress_bar("Indexing tool output") as progress:
                update_words(activity, progress)
        yield activity
