"""Render the pages about the whole library: its activity, and its snapshots."""

import shlex
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from cly.ingest.activity.stats import Cell, read_cells, summarize, tally
from cly.publish.viewer.page_request import Visit
from cly.publish.viewer.search_page import choices
from cly.publish.viewer.templating import render, short_names, url
from cly.store.system.times import parse_since
from cly.store.tree.snapshots import read_snapshots

_MEASURES = {
    "messages": "messages",
    "sessions": "sessions",
    "tokens": "total_tokens",
    "cost": "cost_usd",
}
_FEWEST_BARS, _MOST_BARS = 30, 120
_SNAPSHOTS = 30


class Bar(NamedTuple):
    first: date
    last: date
    value: float


def activity_page(visit: Visit) -> str:
    which, stats, found, names = visit.filter(), None, [], {}
    measure = visit.text("measure") if visit.text("measure") in _MEASURES else "messages"
    if visit.index():
        if visit.text("exact") and which.folders is not None:
            # As in its row, a project does not count what it inherited from another.
            every, own = (
                read_cells(visit.activity, visit.filter_in_all_projects()),
                {*which.folders},
            )
            cells = [cell for cell in every if cell.entry.folder in own]
        else:
            cells = list(read_cells(visit.activity, which))
        stats, found = summarize(visit.activity, cells), bars(cells, _MEASURES[measure])
        names = short_names(row.name for row in stats.by_project if row.name)

    def bar_url(bar: Bar) -> str:
        """Return the address of a bar's days, within the period that is chosen already."""
        query: dict[str, object] = {**visit.query}
        if parse_since(str(bar.first)) > (which.since or ""):
            query["since"] = bar.first
        if parse_since(str(bar.last + timedelta(1))) < (which.until or "~"):
            query["until"] = bar.last
        return url("/activity", **query)

    values = {"stats": stats, "bars": found, "measure": measure, "measures": list(_MEASURES)}
    return render(
        "activity.html", visit=visit, choices=choices(visit), names=names, bar_url=bar_url, **values
    )


def bars(cells: Sequence[Cell], field: str) -> list[Bar]:
    """Return a bar for each day, or for as many whole weeks as keep their number readable."""
    dated = [(date.fromisoformat(c.day), c) for c in cells if c.day and "1980" < c.day < "2200"]
    if not dated:
        return []
    first, last = min(day for day, _ in dated), max(day for day, _ in dated)
    span = max(_FEWEST_BARS, (last - first).days + 1)
    width = 1 if span <= _MOST_BARS else 7 * -(-span // (7 * _MOST_BARS))
    groups: list[list[Cell]] = [[] for _ in range(-(-span // width))]
    for day, cell in dated:
        groups[(last - day).days // width].append(cell)
    found = []
    for back, group in enumerate(groups):
        end = last - timedelta(width * back)
        found.append(Bar(end - timedelta(width - 1), end, getattr(tally(None, group), field) or 0))
    return found[::-1]


def snapshots_page(visit: Visit) -> str:
    snapshots, failures = read_snapshots(visit.library)
    start, shown = (visit.number("page") - 1) * _SNAPSHOTS, []
    for snapshot in snapshots[start : start + _SNAPSHOTS]:
        catalog = visit.library.catalog
        runs = [
            (run, [*map(catalog.labels.apply, catalog.copies(run.kind, run.session_id or "")[:1])])
            for run in snapshot.sessions
        ]
        command = shlex.join(["cly", "snapshot", "restore", snapshot.snapshot_id])
        shown.append((snapshot, runs, command))
    has_more = start + _SNAPSHOTS < len(snapshots)
    return render("snapshots.html", visit=visit, shown=shown, failures=failures, has_more=has_more)
