"""The conversations that a client may hold, where it does not say which. None is ever assumed."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from cly.ingest.agents.registry import agents, reader_for
from cly.ingest.reader import Source, ignore_damage
from cly.ingest.scan import Scan
from cly.restore.runs.fold import Run
from cly.restore.runs.log import timestamp
from cly.store.errors import ClyError
from cly.store.model import Message
from cly.store.system.log_ends import log_ends
from cly.store.system.unicode_paths import same_path

_EDGE = 1 << 20  # how much is read at each end of a history
_MOST_READ = 20


def candidates(unbound: Sequence[Run], running: Sequence[Run]) -> dict[str, list[str]]:
    """By run id: what was written in its directory since it began, and no other client holds."""
    held = {(run.agent, run.session_id) for run in running}

    @cache
    def newest(agent: str, store: str) -> list[tuple[Source, str | None]]:
        try:
            free = (one for one in _sources(agent, store) if (agent, one.session_id) not in held)
            chosen = sorted(free, key=lambda source: -source.modified)[:_MOST_READ]
            return [(source, _read(agent, source)[0]) for source in chosen]
        except (ClyError, OSError):
            return []

    return {
        run.run_id: [
            source.session_id
            for source, directory in newest(run.agent, run.store)
            if timestamp(source.modified) >= run.started
            and same_path(directory or run.directory, run.directory)
        ]
        for run in unbound
    }


def recent_prose(run: Run) -> dict[str, list[Message]]:
    """From each conversation in the run's store and directory."""
    found: dict[str, list[Message]] = {}
    try:
        for source in _sources(run.agent, run.store):
            directory, messages = _read(run.agent, source)
            if directory and same_path(directory, run.directory):
                found[source.session_id] = messages
    except (ClyError, OSError):
        return {}  # What could not be read might have matched too.
    return found


def _sources(agent: str, store: str) -> Iterator[Source]:
    if store and agent in agents():
        yield from reader_for(agent).discover(Path(store), Scan(agent))


def _read(agent: str, source: Source) -> tuple[str | None, list[Message]]:
    """Its directory, where a log names one, and the messages at both of its ends."""
    reader = reader_for(agent)
    parser, messages = reader.parser(None), list[Message]()
    for file in reader.files(source, lambda *_: None):
        if file.parsed and file.path and file.format == "jsonl":
            for chunk in log_ends(file.path, _EDGE):
                messages += parser.feed(file.name, chunk, ignore_damage)
    messages += parser.finish()
    return parser.facts.directory, messages
