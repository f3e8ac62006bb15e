"""Bringing the activity index up to date, with progress, before a command uses it."""

from collections.abc import Iterator
from contextlib import contextmanager

from cly.cli.interaction import progress_bar
from cly.ingest.activity.index import Activity
from cly.store.library import Library


@contextmanager
def indexed(library: Library, *, words: bool = False) -> Iterator[Activity]:
    with Activity(library) as activity:
        with progress_bar("Reading tool calls") as progress:
            activity.update(progress)
        if words:
            from cly.ingest.activity.tool_search import update_words

            with progress_bar("Indexing tool output") as progress:
                update_words(activity, progress)
        yield activity
