"""Put each conversation into an inbox, once."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path

import msgspec

from cly.ingest.agents.registry import reader_for
from cly.ingest.redaction import Redactor
from cly.ingest.scan import Scan
from cly.publish.inbox.bundle import Bundle
from cly.publish.inbox.entries import Distilled, InboxEntry, diary_path, distil, entry_key
from cly.publish.pending import conversations
from cly.store.errors import ClyError
from cly.store.filters import Filter, directory_spellings, place_of
from cly.store.library import Library
from cly.store.model import Entry, Session


class InboxOptions(msgspec.Struct, frozen=True, kw_only=True):
    agents: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()  # only what was captured from these places
    since: str | None = None
    tags: tuple[str, ...] = ()
    dry_run: bool = False


class Delivery(msgspec.Struct, frozen=True):
    dry_run: bool
    entries: list[InboxEntry]
    skipped: int  # delivered before, older than --since, or without an answer
    files: list[Path]


def deliver(library: Library, bundle: Bundle, request: InboxOptions) -> Delivery:
    with nullcontext() if request.dry_run else bundle.lock():
        entries = conversations(library, Filter(agents=request.agents, tags=request.tags))[::-1]
        entries = _held_by(request.sources, entries) if request.sources else entries
        recorded = bundle.recorded()
        known = recorded.union(*map(bundle.queued, {entry.session.agent for entry in entries}))
        fresh = [e for e in entries if not e.variant and entry_key(e.session) not in known]
        if request.since:
            fresh = [entry for entry in fresh if (entry.session.updated or "") >= request.since]
        queues = _distil(library, _unknown_to_samemind(library, bundle, fresh), known)
        if not request.dry_run:
            for agent, added in queues.items():
                bundle.append(agent, [each.text for each in added])
            if known != recorded:
                bundle.record(known)
    items = [each.item for added in queues.values() for each in added]
    return Delivery(request.dry_run, items, len(entries) - len(items), [*map(bundle.queue, queues)])


def _distil(
    library: Library, entries: Sequence[Entry], known: set[str]
) -> dict[str, list[Distilled]]:
    """Return the new entries by agent, and add their keys to `known`."""
    queues = defaultdict(list)
    redactor = Redactor.configured() if entries else None
    for entry in entries:
        if redactor and (distilled := distil(library, entry, redactor)):
            queues[entry.session.agent].append(distilled)
            known.add(entry_key(entry.session))
    return queues


def _unknown_to_samemind(library: Library, bundle: Bundle, entries: Sequence[Entry]) -> list[Entry]:
    captured = bundle.captured_by_samemind()

    def is_captured(entry: Entry) -> bool:
        session = entry.session
        keys = captured.get(session.agent)
        if not keys or session.session_id in keys:
            return bool(keys)
        return os.path.join(session.directory or "", diary_path(library, entry)) in keys

    return [entry for entry in entries if not is_captured(entry)]


def _is_within(path: Path, folder: Path) -> bool:
    return place_of(str(path)).startswith(place_of(str(folder)))


def _held_by(sources: Sequence[str], entries: list[Entry]) -> list[Entry]:
    """Return the entries of each store within a source.

    Where a source is a part of a store, return the entries in that part.
    """
    places = [Path(place) for source in sources for place in directory_spellings(source)]

    @cache
    def found_in(place: Path, agent: str) -> set[str]:
        with suppress(ClyError, OSError):
            return {source.session_id for source in reader_for(agent).discover(place, Scan(agent))}
        return set()

    def is_held(session: Session, store: Path) -> bool:
        parts = (place for place in places if _is_within(place, store))
        return any(_is_within(store, place) for place in places) or any(
            session.session_id in found_in(part, session.agent) for part in parts
        )

    return [
        e for e in entries if e.session.origin and is_held(e.session, Path(e.session.origin.store))
    ]
