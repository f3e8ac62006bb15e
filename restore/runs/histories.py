"""Find the conversations that a client may hold, where it does not say which.

None is ever assumed.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from cly.ingest.agents.registry import agents, reader_for
from cly.ingest.reader import Facts, Source, SourceFile, ignore_damage
from cly.ingest.scan import Scan
from cly.restore.runs.fold import Run
from cly.restore.runs.log import timestamp
from cly.store.errors import ClyError
from cly.store.model import Message
from cly.store.system.log_ends import log_ends
from cly.store.system.unicode_paths import same_path

_END_BYTES = 512 << 10  # how much is read at each end of a history
_MOST_READ = 20


def candidates(unbound: Sequence[Run], running: Sequence[Run]) -> dict[str, list[str]]:
    """Return, by run id, the unheld conversations written in its directory since it began."""
    held = {(run.agent, run.session_id) for run in running}

    @cache
    def newest(agent: str, store: str) -> list[tuple[Source, str | None]]:
        try:
            free = (one for one in _sources(agent, store) if (agent, one.session_id) not in held)
            chosen = sorted(free, key=lambda source: -source.modified)[:_MOST_READ]
            return [(source, read_ends(agent, source)[0].directory) for source in chosen]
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
    """Return messages from each conversation in the run's store and directory."""
    found: dict[str, list[Message]] = {}
    try:
        for source in _sources(run.agent, run.store):
            facts, messages = read_ends(run.agent, source)
            if facts.directory and same_path(facts.directory, run.directory):
                found[source.session_id] = messages
    except (ClyError, OSError):
        return {}  # What could not be read might have matched too.
    return found


def _sources(agent: str, store: str) -> Iterator[Source]:
    if store and agent in agents():
        yield from reader_for(agent).discover(Path(store), Scan(agent))


def read_ends(agent: str, source: Source) -> tuple[Facts, list[Message]]:
    """Return what the two ends of a history tell, without reading a huge one whole."""
    reader = reader_for(agent)
    parser, messages = reader.parser(None), list[Message]()
    for file in reader.files(source, lambda *_: None):
        for chunk in _ends(file) if file.parsed else ():
            messages += parser.feed(file.name, chunk, ignore_damage)
    with suppress(ClyError):  # A document that is damaged or cut tells nothing.
        messages += parser.finish()
    return parser.facts, messages


def _ends(file: SourceFile) -> Iterator[bytes]:
    """Yield whole lines from the start and the end."""
    if file.path is None:
        yield from _streamed_ends(file.produce() if file.produce else ())
    elif os.path.getsize(file.path) <= 2 * _END_BYTES:
        yield Path(file.path).read_bytes()
    elif file.format == "jsonl":
        yield from log_ends(file.path, _END_BYTES)


def _streamed_ends(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """Yield both ends of a database's rows, whose middle must be read and dropped."""
    held, is_past_start = bytearray(), False
    for piece in pieces:
        held += piece
        if len(held) > 2 * _END_BYTES and (cut := held.rfind(b"\n", 0, -_END_BYTES) + 1):
            if not is_past_start:
                yield bytes(held[:cut])
            del held[:cut]
            is_past_start = True
    yield bytes(held)
