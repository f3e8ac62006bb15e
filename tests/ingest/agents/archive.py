"""Capturing and reading back inside the test's own process, which is many times quicker."""

import io
from pathlib import Path

from cly.ingest.agents.registry import reader_for
from cly.ingest.capture import Request, capture
from cly.store.filters import Filter
from cly.store.library import Library
from tests.ingest.agents.formats import Turn, diary

SESSION = "5e551011-0000-4000-8000-000000000001"
OTHER = "07e70000-0000-4000-8000-000000000002"
TURNS = [
    Turn(0, "<div> tags look wrong.\n\n接続プール 🎉", "See this:\n\n> a quote\n\n#### A heading"),
    Turn(1, "continue", "Done."),
    Turn(2, "continue", "Done."),
]


def spoken(turns, agent=""):
    if agent == "generic-markdown":
        return [("user", diary(turns))]
    return [pair for t in turns for pair in (("user", t.prompt), ("assistant", t.reply))]


def run(*agents, source=None):
    with Library.open() as library:
        return capture(library, Request(agents=agents, sources=(str(source),) if source else ()))


def entries():
    with Library.open() as library:
        return library.sessions(Filter(unlisted=True))


def messages(entry):
    with Library.open() as library:
        return list(library.messages(entry))


def prose(entry):
    return [(message.role, message.content) for message in messages(entry)]


def native(entry):
    with Library.open() as library:
        return {f.name: b"".join(library.native(entry, f.name)) for f in entry.session.native}


def only_session(*agents, source=None):
    report = run(*agents, source=source)
    assert not report.problems
    [entry] = entries()
    return entry


def parse(agent, files, cut=lambda data: [data]):
    """The messages and facts in {name: bytes}, through a checkpoint wherever `cut` divides."""
    reader, found = reader_for(agent), []
    parser = reader.parser(None)
    for name, data in files.items():
        for chunk in cut(data):
            found += parser.feed(name, chunk, lambda line, cause: None)
            if checkpoint := parser.checkpoint():
                parser = reader.parser(checkpoint)
    return [*found, *parser.finish()], parser.facts


def fingerprint(home):
    """Every file and folder outside cly's own, with its content and time."""
    ours = [home / ".local/share/cly", home / ".local/state"]
    return {
        path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns)
        for path in home.path.rglob("*")
        if not any(Path(own).is_relative_to(path) or path.is_relative_to(own) for own in ours)
    }


def lines(data):
    return io.BytesIO(data).readlines()
