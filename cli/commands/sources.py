"""Carry out `cly document sources`."""

from collections.abc import Iterator

from cly.cli import options
from cly.cli.output import Reply
from cly.cli.text import Line, Styled, count, labelled, short_path, size
from cly.ingest.pipeline.coverage import StoreStatus, store_statuses
from cly.store.library import Library


def sources(agent: options.Agents = None) -> Reply:
    """Show each agent's stores: format, sessions, and what cly cannot read there.

    \b
    cly document sources --agent cursor
    """
    with Library.open() as library:
        stores = store_statuses(library, tuple(agent or ()))
    return Reply({"sources": stores}, _text(stores))


def _text(stores: list[StoreStatus]) -> Iterator[Line]:
    for store in (store for store in stores if store.exists):
        yield [Styled(store.agent, "bold"), f"  {short_path(store.path)}"]
        yield f"  {store.format}"
        found = f"{count(store.sessions, 'session')}, {size(store.bytes)}"
        yield f"  {found}; {store.archived:,} archived"
        yield from (labelled("  unsupported", "yellow", p) for p in store.unsupported)
        yield from (labelled("  error", "red", p) for p in store.errors)
    present = {store.agent for store in stores if store.exists}
    if absent := dict.fromkeys(store.agent for store in stores if store.agent not in present):
        yield Styled(f"No store found for: {', '.join(absent)}. --json has the paths.", "dim")
