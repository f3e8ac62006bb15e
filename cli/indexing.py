"""Bring the activity index of each library that a command reads up to date."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from cly.cli.refresh import indexed
from cly.store.library import Library

if TYPE_CHECKING:
    from cly.ingest.activity.index import Activity


@contextmanager
def all_indexed(libraries: Sequence[Library], *, words: bool = False) -> Iterator[list["Activity"]]:
    with ExitStack() as stack:
        yield [stack.enter_context(indexed(library, words=words)) for library in libraries]
