"""Add up sessions, messages, tokens and costs, counting each message and each request once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from cly.ingest.activity.index import Activity
from cly.ingest.activity.prices import Prices, dollars
from cly.store.filters import Filter
from cly.store.model import Entry
from cly.store.projects.grouping import ProjectFolders
from cly.store.system.text import count

_NAMED_MODELS = 5
_IN_PERIOD = "(:since IS NULL OR time >= :since) AND (:until IS NULL OR time < :until)"
_CHOSEN = "chosen CROSS JOIN files USING (session) CROSS JOIN"
# Of the copies of a request, the largest counts (an answer's usage grows as it streams), and
# among equals that of the oldest session. SQLite takes the other columns from the chosen row.
_USAGE = f"""
    SELECT rank, date(time, 'localtime'), model, 0, count(*),
        sum(input), sum(output), sum(cache_read), sum(cache_write),
        sum(cost(coalesce(model, last_model), time, sent,
            input, output, cache_read, cache_write - cache_write_1h, cache_write_1h))
    FROM (SELECT rank, last_model, usage.*, max(total * 16777216 - rank)
        FROM {_CHOSEN} usage ON file = files.id GROUP BY key)
    WHERE {_IN_PERIOD} GROUP BY 1, 2, 3"""
_MESSAGES = f"""
    SELECT rank, date(time, 'localtime'), NULL, count(*), 0, 0, 0, 0, 0, NULL
    FROM (SELECT min(rank) AS rank, time FROM {_CHOSEN} messages ON file = files.id
        WHERE position >= inherited GROUP BY key)
    WHERE {_IN_PERIOD} GROUP BY 1, 2"""


class Tally(Struct, frozen=True):
    name: str | None  # the day, agent, model, project or session; None where that is unknown
    sessions: int
    messages: int
    requests: int
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int
    cache_write_tokens: int
    total_tokens: int
    cost_usd: float | None = None  # of the requests that have a price; None if none has
    unpriced_tokens: int = 0

    def cost_text(self) -> str:
        """Return the cost for a table. A plus marks one that leaves unpriced tokens out."""
        if self.cost_usd is None:
            return "unpriced" if self.unpriced_tokens else "-"
        return dollars(self.cost_usd) + "+" * bool(self.unpriced_tokens)


class SessionTally(Tally, frozen=True):
    title: str = ""


class Stats(Struct, frozen=True):
    total: Tally
    by_day: list[Tally]
    by_agent: list[Tally]
    by_model: list[Tally]
    by_project: list[Tally]
    by_session: list[SessionTally]  # the dearest first
    unpriced_models: list[str | None]
    sessions_without_tokens: int

    def cost_note(self) -> str:
        """Return a sentence that says what the total cost leaves out, if anything."""
        gaps = []
        if tokens := self.total.unpriced_tokens:
            names = [name or "unknown" for name in self.unpriced_models]
            names[_NAMED_MODELS:] = ["others"] if names[_NAMED_MODELS:] else []
            gaps.append(f"{tokens:,} tokens of unpriced models ({', '.join(names)})")
        if number := self.sessions_without_tokens:
            gaps.append(f"{count(number, 'session')} without token counts")
        return f"The cost leaves out {' and '.join(gaps)}." if gaps else ""


class Cell(NamedTuple):
    """This says what one session did on one day with one model."""

    entry: Entry
    day: str | None
    model: str | None
    counts: list[int]  # messages, requests and the four kinds of token
    cost: float | None


def compute_stats(activity: Activity, which: Filter) -> Stats:
    return summarize(activity, list(read_cells(activity, which)))


def session_stats(activity: Activity, entry: Entry, which: Filter) -> Stats:
    """Return one session's share of the stats, so that a fork does not pay for its parent."""
    cells = read_cells(activity, replace(which, agents=which.agents or (entry.session.agent,)))
    return summarize(activity, [cell for cell in cells if cell.entry.folder == entry.folder])


def summarize(activity: Activity, cells: Sequence[Cell]) -> Stats:
    folders = ProjectFolders(activity.library.catalog.tally())

    def by(name_of: Callable[[Cell], str | None]) -> list[Tally]:
        groups = defaultdict(list)
        for cell in cells:
            groups[name_of(cell)].append(cell)
        tallies = (tally(name, group) for name, group in groups.items())
        return sorted(tallies, key=lambda one: (-one.total_tokens, -one.messages, one.name or ""))

    titles = {cell.entry.name: cell.entry.session.title for cell in cells}
    sessions = sorted(by(lambda cell: cell.entry.name), key=lambda one: -(one.cost_usd or 0))
    models = by(lambda cell: cell.model)
    return Stats(
        tally(None, cells),
        sorted(by(lambda cell: cell.day), key=lambda one: one.name or ""),
        by(lambda cell: cell.entry.session.agent),
        models,
        by(lambda cell: folders.folder_of(cell.entry.session)),
        [SessionTally(**asdict(one), title=titles[one.name or ""]) for one in sessions],
        [one.name for one in models if one.unpriced_tokens],
        sum(one.sessions for one in sessions if not one.requests),
    )


def tally(name: str | None, cells: Sequence[Cell]) -> Tally:
    sums = [sum(cell.counts[column] for cell in cells) for column in range(6)]
    listed = (cell.entry.session for cell in cells if cell.entry.session.is_listed)
    sessions = {(session.agent, session.session_id) for session in listed}
    messages, requests, fresh, output, read, written = sums
    tokens = (fresh, output, read, written)
    costs = [cell.cost for cell in cells if cell.cost is not None]
    unpriced = sum(sum(cell.counts[2:]) for cell in cells if cell.cost is None)
    cost = round(sum(costs), 9) if costs else None
    return Tally(name, len(sessions), messages, requests, *tokens, sum(tokens), cost, unpriced)


def read_cells(activity: Activity, which: Filter, *, messages: bool = True) -> Iterator[Cell]:
    run = activity.connection.execute
    activity.connection.create_function("cost", -1, Prices().cost)
    entries = _entries(activity, replace(which, unlisted=True))
    entries.sort(key=lambda e: (e.session.started or "", bool(e.session.forked_from), e.folder))
    run("DROP TABLE IF EXISTS temp.chosen")
    run("""CREATE TEMP TABLE chosen (
        session INTEGER PRIMARY KEY, rank INTEGER, inherited INTEGER, last_model TEXT)""")
    earlier: dict[tuple[str, str | None], Entry] = {}
    for rank, entry in enumerate(entries):
        parent = earlier.get((entry.session.agent, entry.session.forked_from))
        earlier.setdefault((entry.session.agent, entry.session.session_id), entry)
        inherited = _shared_start(activity, entry, parent) if parent else 0
        row = [rank, inherited, entry.session.model, entry.folder]
        run("INSERT INTO chosen SELECT id, ?, ?, ? FROM sessions WHERE folder = ?", row)
    period = {"since": which.since, "until": which.until}
    for query in (_MESSAGES, _USAGE) if messages else (_USAGE,):
        for rank, day, model, *counts, cost in run(query, period):
            yield Cell(entries[rank], day, model or entries[rank].session.model, counts, cost)


def _entries(activity: Activity, which: Filter) -> list[Entry]:
    """Return the chosen sessions, with their parents from before the period.

    Some agents give a fork's copies new times, and only the parent shows them to be old.
    """
    entries = activity.library.sessions(which)
    if not (which.since and any(entry.session.forked_from for entry in entries)):
        return entries
    own, every = {e.folder for e in entries}, activity.library.sessions(replace(which, since=None))
    parents = {entry.session.forked_from for entry in every}
    return [e for e in every if e.folder in own or e.session.session_id in parents]


def _shared_start(activity: Activity, fork: Entry, parent: Entry) -> int:
    """Return how many messages a fork took over.

    Some agents give those copies new ids and times.
    """
    prose = """(SELECT files.id FROM files JOIN sessions ON sessions.id = session
        WHERE folder = ? AND name = '')"""
    query = f"""SELECT min(own.position) FROM messages AS own LEFT JOIN messages AS other
        ON other.file = {prose} AND other.position = own.position
        WHERE own.file = {prose} AND other.digest IS NOT own.digest"""
    first = activity.connection.execute(query, [parent.folder, fork.folder]).fetchone()[0]
    return fork.session.message_count if first is None else int(first)
