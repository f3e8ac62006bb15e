"""The pages about the whole library: its activity, and its snapshots."""

import shlex
from datetime import date, timedelta
from typing import NamedTuple

from cly.ingest.activity.stats import Tally, compute_stats
from cly.publish.viewer.page_request import Visit
from cly.publish.viewer.search_page import choices
from cly.publish.viewer.templating import render
from cly.store.tree.snapshots import read_snapshots

_MEASURES = {"messages": "messages", "sessions": "sessions", "tokens": "total_tokens"}
_FEWEST_BARS, _MOST_BARS = 30, 120
_SNAPSHOTS = 30


class Bar(NamedTuple):
    first: date
    last: date
    value: int


def activity_page(visit: Visit) -> str:
    which, stats, found = visit.filter(), None, []
    measure = visit.text("measure") if visit.text("measure") in _MEASURES else "messages"
    if visit.index():
        stats = compute_stats(visit.activity, which)
        found = bars(stats.by_day, _MEASURES[measure])
    values = {"stats": stats, "bars": found, "measure": measure, "measures": list(_MEASURES)}
    return render("activity.html", visit=visit, choices=choices(visit), **values)


def bars(days: list[Tally], field: str) -> list[Bar]:
    """A bar for each day, or for as many whole weeks as keep their number readable."""
    values = {}
    for tally in days:
        if tally.name and "1980" < tally.name < "2200":
            values[date.fromisoformat(tally.name)] = getattr(tally, field)
    if not values:
        return []
    last = max(values)
    span = max(_FEWEST_BARS, (last - min(values)).days + 1)
    width = 1 if span <= _MOST_BARS else 7 * -(-span // (7 * _MOST_BARS))
    sums = [0] * -(-span // width)
    for day, value in values.items():
        sums[(last - day).days // width] += value
    ends = (last - timedelta(width * back) for back in range(len(sums)))
    found = [Bar(end - timedelta(width - 1), end, n) for end, n in zip(ends, sums, strict=True)]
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
