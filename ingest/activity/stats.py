"""Sessions, messages and tokens, with each message and each request to a model counted once."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from cly.ingest.activity.index import Activity
from cly.store.filters import Filter
from cly.store.model import Entry, Session
from cly.store.projects.grouping import ProjectFolders

_IN_PERIOD = "(:since IS NULL OR time >= :since) AND (:until IS NULL OR time < :until)"
_CHOSEN = "chosen CROSS JOIN files USING (session) CROSS JOIN"
# Of the copies of a request, the largest counts (an answer's usage grows as it streams), and
# among equals that of the oldest session. SQLite takes the other columns from the chosen row.
_USAGE = f"""
    SELECT rank, date(time, 'localtime'), model, 0, count(*),
        sum(input), sum(output), sum(cache_read), sum(cache_write)
    FROM (SELECT rank, usage.*, max(total * 16777216 - rank)
        FROM {_CHOSEN} usage ON file = files.id GROUP BY key)
    WHERE {_IN_PERIOD} GROUP BY 1, 2, 3"""
_MESSAGES = f"""
    SELECT rank, date(time, 'localtime'), NULL, count(*), 0, 0, 0, 0, 0
    FROM (SELECT min(rank) AS rank, time FROM {_CHOSEN} messages ON file = files.id
        WHERE position >= inherited GROUP BY key)
    WHERE {_IN_PERIOD} GROUP BY 1, 2"""


class Tally(Struct, frozen=True):
    name: str | None  # the day, agent, model or project; None where that is unknown
    sessions: int
    messages: int
    requests: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    total_tokens: int


class Stats(Struct, frozen=True):
    total: Tally
    by_day: list[Tally]
    by_agent: list[Tally]
    by_model: list[Tally]
    by_project: list[Tally]


class _Cell(NamedTuple):
    session: Session
    day: str | None
    model: str | None
    counts: list[int]  # messages, requests and the four kinds of token


def compute_stats(activity: Activity, which: Filter) -> Stats:
    cells = list(_cells(activity, which))
    folders = ProjectFolders(activity.library.catalog.tally())

    def by(name_of: Callable[[_Cell], str | None]) -> list[Tally]:
        groups = defaultdict(list)
        for cell in cells:
            groups[name_of(cell)].append(cell)
        tallies = (_tally(name, group) for name, group in groups.items())
        return sorted(tallies, key=lambda one: (-one.total_tokens, -one.messages, one.name or ""))

    return Stats(
        _tally(None, cells),
        sorted(by(lambda cell: cell.day), key=lambda tally: tally.name or ""),
        by(lambda cell: cell.session.agent),
        by(lambda cell: cell.model),
        by(lambda cell: folders.folder_of(cell.session)),
    )


def _tally(name: str | None, cells: list[_Cell]) -> Tally:
    sums = [sum(cell.counts[column] for cell in cells) for column in range(6)]
    sessions = {
        (cell.session.agent, cell.session.session_id) for cell in cells if cell.session.is_listed
    }
    messages, requests, fresh, output, read, written = sums
    tokens = (fresh, output, read, written)
    return Tally(name, len(sessions), messages, requests, *tokens, sum(tokens))


def _cells(activity: Activity, which: Filter) -> Iterator[_Cell]:
    run = activity.connection.execute
    entries = activity.library.sessions(replace(which, unlisted=True))
    entries.sort(key=lambda e: (e.session.started or "", bool(e.session.forked_from), e.folder))
    run("DROP TABLE IF EXISTS temp.chosen")
    run("CREATE TEMP TABLE chosen (session INTEGER PRIMARY KEY, rank INTEGER, inherited INTEGER)")
    earlier: dict[tuple[str, str | None], Entry] = {}
    for rank, entry in enumerate(entries):
        parent = earlier.get((entry.session.agent, entry.session.forked_from))
        earlier.setdefault((entry.session.agent, entry.session.session_id), entry)
        row = [rank, _shared_start(activity, entry, parent) if parent else 0, entry.folder]
        run("INSERT INTO chosen SELECT id, ?, ? FROM sessions WHERE folder = ?", row)
    for query in (_MESSAGES, _USAGE):
        for rank, day, model, *counts in run(query, {"since": which.since, "until": which.until}):
            session = entries[rank].session
            yield _Cell(session, day, model or session.model, counts)


def _shared_start(activity: Activity, fork: Entry, parent: Entry) -> int:
    """How many messages a fork took over. Some agents give those copies new ids and times."""
    prose = """(SELECT files.id FROM files JOIN sessions ON sessions.id = session
        WHERE folder = ? AND name = '')"""
    query = f"""SELECT min(own.position) FROM messages AS own LEFT JOIN messages AS other
        ON other.file = {prose} AND other.position = own.position
        WHERE own.file = {prose} AND other.digest IS NOT own.digest"""
    first = activity.connection.execute(query, [parent.folder, fork.folder]).fetchone()[0]
    return fork.session.message_count if first is None else int(first)
