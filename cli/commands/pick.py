"""Carry out bare `cly`, which is the picker over every archived session."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from cly.cli import options
from cly.cli.interaction import is_interactive
from cly.cli.output import Reply
from cly.cli.sessions import hashtags
from cly.cli.text import Line, Span, Styled, count, local_time, short_path
from cly.store.errors import ClyError, NothingSelected

if TYPE_CHECKING:
    from cly.store.filters import Filter
    from cly.store.library import Library
    from cly.store.model import Entry

_PREVIEW_MESSAGES = 8
_PROSE_HITS = 200
_RANKED = 10_000
_SHORTEST_SEARCH = 3


def pick(
    agent: options.Agents = None, tag: options.Tags = None, no_refresh: options.NoRefresh = False
) -> Reply:
    """Choose an archived session by typing, and resume it. Bare `cly` does this.

    \b
    cly
    cly pick --agent codex
    """
    from cly.cli.commands.listing import list_sessions
    from cly.cli.commands.resume import resume
    from cly.cli.refresh import refresh
    from cly.store.caches.lookup import short_names
    from cly.store.library import Library

    if not (is_interactive() and sys.stdout.isatty()):
        return list_sessions(everything=True, agent=agent, tag=tag, no_refresh=no_refresh)
    which = options.session_filter(agent, None, None, None, tag)
    with Library.open() as library:
        refresh(library, skip=no_refresh)
        entries = library.sessions(which)
        names = short_names(library.catalog, entries)
    if tag and not entries:
        raise NothingSelected("No session matches --tag.", hint="`cly tag` lists the tags.")
    if not entries:
        hint = "`cly document sources` shows where cly looks; `cly --help` lists the commands."
        raise NothingSelected("There is no session yet.", hint=hint)
    picked = _choose(entries, names, which, Library.open())
    if not picked:
        raise NothingSelected("Nothing was selected.")
    return resume(entries[picked[0]].name)


def _choose(
    entries: Sequence["Entry"], names: Sequence[str], which: "Filter", library: "Library"
) -> list[int]:
    """Let the user choose a session. `library` is used only on the picker's second thread."""
    from cly.cli.choices import Choices, Row
    from cly.cli.picker import Picker
    from cly.ingest.searching.find import find
    from cly.store.caches.query import half_typed

    places = {entry.folder: index for index, entry in enumerate(entries)}

    def in_prose(query: str) -> list[int]:
        if len(query.strip()) < _SHORTEST_SEARCH:
            return []
        results = find(library, half_typed(query), which, _PROSE_HITS, among=_RANKED, seconds=1)
        folders = (hit.entry.folder for hit in results.hits)
        return [places[folder] for folder in folders if folder in places]

    return Picker(
        Choices(
            [Row(_words(e), partial(_cells, e, n)) for e, n in zip(entries, names, strict=True)]
        ),
        widths=(max(map(len, names)), 8, 5, 0, 0),
        action="resume",
        preview=lambda index: list(_preview(library, entries[index])),
        search=in_prose,
        close=library.close,
    ).run()


def _words(entry: "Entry") -> str:
    session = entry.session
    place = " ".join([short_path(session.directory), *hashtags(entry)])
    return f"{session.agent}:{session.session_id} {session.title} {place} {session.branch or ''}"


def _cells(entry: "Entry", short_name: str) -> list[Span]:
    from cly.cli.recovery_rows import age

    session = entry.session
    name = Styled(short_name, "cyan")
    return [name, session.agent, age(session.updated), session.title, short_path(session.directory)]


def _preview(library: "Library", entry: "Entry") -> Iterator[Line]:
    from cly.cli.recovery_rows import last_words
    from cly.store.tree.pages import list_pages
    from cly.store.tree.sessions import decode_page

    session = entry.session
    facts = [entry.name, session.branch, local_time(session.updated), *hashtags(entry)]
    yield Styled("  ".join(filter(None, [*facts, count(session.message_count, "message")])), "dim")
    try:
        pages = list_pages(library.objects, entry.revision, ".jsonl")[-2:]
        messages = [
            message for page in pages for message in decode_page(library.objects.read(page))
        ]
    except (ClyError, OSError) as error:
        yield Styled(str(error), "red")
        return
    yield from last_words(
        (message.role, message.content) for message in messages[-_PREVIEW_MESSAGES:]
    )
