"""Read a session's native files for the index: in pages, each a list of events."""

from collections.abc import Iterable, Iterator

from cly.ingest.activity.extractor import Call, Event, Memory, Part, Result
from cly.ingest.activity.registry import extractor_for
from cly.ingest.reader import ignore_damage
from cly.store.git.objects import Readable
from cly.store.model import Message, Session
from cly.store.tree.pages import list_pages


def parts(session: Session) -> dict[str, Part]:
    extractor = extractor_for(session.agent)
    found = ((file.name, extractor.part(file)) for file in session.native) if extractor else ()
    return {name: part for name, part in found if part}


def page_ids(objects: Readable, name: str, tree: str) -> list[str]:
    """Return the ids of a native file's pages.

    A document can only be read whole, so it is one page, under the id of its tree.
    """
    return [tree] if name.endswith(".json") else list_pages(objects, tree)


def read_page(objects: Readable, name: str, oid: str) -> bytes:
    pages = list_pages(objects, oid) if name.endswith(".json") else [oid]
    return b"".join(map(objects.read, pages))


def events_of(agent: str, name: str, part: str, page: bytes, memory: Memory) -> Iterable[Event]:
    if part == "output":
        return [Result("", page.decode(errors="replace"))]
    extractor = extractor_for(agent)
    return extractor.events(name, page, memory) if extractor else ()


def steps_of(objects: Readable, agent: str, name: str, part: str, oid: str) -> list[Call | Result]:
    """Return a page's calls and results. The index refers to each by its place in this list."""
    events = events_of(agent, name, part, read_page(objects, name, oid), {})
    return [event for event in events if isinstance(event, Call | Result)]


def subagent_messages(agent: str, pages: Iterable[bytes]) -> Iterator[Message]:
    """Yield a subagent's messages from its native pages.

    Subagents have no prose in the library, so it is derived when someone asks.
    """
    from cly.ingest.agents.registry import reader_for

    extractor, parser = extractor_for(agent), reader_for(agent).parser(None)
    assert extractor
    for page in pages:
        yield from parser.feed(*extractor.as_main(page), ignore_damage)
    yield from parser.finish()
