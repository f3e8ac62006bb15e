"""Render the first page: sessions by recency, or the hits of a search, under the same filters."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from cly.ingest.activity.paths import file_query
from cly.ingest.attribution.selection import Selection, select_in_all
from cly.ingest.searching.find import find_in_all
from cly.publish.viewer.page_request import Visit
from cly.publish.viewer.templating import render, short_names
from cly.store.caches.query import half_typed
from cly.store.errors import UsageError
from cly.store.filters import MINE, THEIRS, Filter
from cly.store.model import Session
from cly.store.projects.grouping import ProjectFolders
from cly.store.search import Hit

_SESSIONS = 40
_HITS = 20
_MOST_HITS = 500
_MOST_CHOICES = 300
# Scoring is most of what common words cost, so a search that follows each key bounds it.
_RANKED_AT_FIRST = 2000
_INDEXING_SECONDS = 2


def search_page(visit: Visit) -> str:
    try:
        found = _found(visit)
    except UsageError as error:  # Such as a commit id that is still being typed.
        found = {"state": "refused", "error": error}
    if visit.is_partial:
        return render("results.html", visit=visit, **found)
    return render("search.html", visit=visit, choices=_with_teammates(visit), **found)


def _with_teammates(visit: Visit) -> dict[str, list[tuple[str, str]]]:
    """Return the choices of this page, which alone shows the teammates' sessions."""
    if not (team := visit.libraries.theirs):
        return choices(visit)
    owners = [(MINE, "Mine"), (THEIRS, "Teammates'"), *((n, n) for n in team.catalog.owners())]
    return choices(visit, team.catalog.tally()) | {"owner": owners}


def choices(
    visit: Visit, more: Sequence[tuple[Session, int]] = ()
) -> dict[str, list[tuple[str, str]]]:
    """Return each filter's values with their labels, the most used first."""
    counts = {key: Counter[str]() for key in ("agent", "project", "branch", "machine")}
    tally = [*visit.library.catalog.tally(), *more]
    folders = ProjectFolders(tally)
    for session, number in tally:
        folder = folders.folder_of(session)
        values: dict[str, Sequence[str | None]] = {
            "agent": [session.agent],
            "project": [folder],
            "branch": session.all_branches,
            "machine": [session.origin.host] if session.origin else [],
        }
        for key, counter in counts.items():
            counter.update(dict.fromkeys(filter(None, values[key]), number))
    counts["tag"] = Counter(visit.library.catalog.labels.tag_counts())
    found = {}
    for key, counter in counts.items():
        shown = [value for value, _ in counter.most_common(_MOST_CHOICES)]
        shown += [visit.text(key)] if visit.text(key) not in ("", *shown) else []
        found[key] = [(value, value) for value in shown]
    found["project"] = list(short_names(path for path, _ in found["project"]).items())
    return found


def _found(visit: Visit) -> dict[str, object]:
    which, words = replace(visit.filter(), owner=visit.text("owner") or None), visit.text("q")
    libraries = visit.libraries.holding(which)
    file, commit, tools = visit.text("file"), visit.text("commit"), words and visit.text("tools")
    chosen = Selection(which, None)
    if file or commit or tools:
        if not all(visit.index(words=bool(tools), library=each) for each in libraries):
            return {"state": "waiting"}
        # A revision is looked for in the project that is chosen, if it is on this disk.
        folder = Path(visit.text("project")) if which.project or which.folders else None
        query = file_query(file) if file else None
        chosen = select_in_all([*map(visit.activity_of, libraries)], which, query, commit, folder)
    return _hits(visit, chosen.which) if words else _sessions(visit, chosen)


def _sessions(visit: Visit, chosen: Selection) -> dict[str, object]:
    page, total = visit.number("page"), visit.libraries.count(chosen.which)
    entries = chosen.entries(visit.libraries, _SESSIONS, (page - 1) * _SESSIONS)
    if not total and not visit.libraries.sessions(limit=1):
        return {"state": "empty"}
    has_more = page * _SESSIONS < total
    return {"state": "sessions", "entries": entries, "total": total, "has_more": has_more}


def _hits(visit: Visit, which: Filter) -> dict[str, object]:
    words = half_typed(visit.query["q"].replace("\0", "")).strip()
    limit = min(_MOST_HITS, _HITS * visit.number("page"))
    libraries = visit.libraries.holding(which)
    tools = [*map(visit.activity_of, libraries)] if visit.text("tools") else []
    among = _RANKED_AT_FIRST if limit == _HITS else None
    results = find_in_all(
        libraries, words, which, limit, among=among, tools=tools, seconds=_INDEXING_SECONDS
    )
    groups: dict[str, list[Hit]] = {}
    for hit in results.hits:
        groups.setdefault(hit.entry.folder, []).append(hit)
    shown, is_full = sum(hit.exact for hit in results.hits), len(results.hits) == limit
    # Only prose can be counted. Hits in titles and in tools are known as far as they are shown.
    others = sum(hit.exact and hit.role in ("title", "tool") for hit in results.hits)
    total = max(shown, others + results.matched)
    return {
        "state": "hits",
        "results": results,
        "groups": groups.values(),
        "words": words,
        "shown": shown,
        "total": total,
        "is_lower_bound": not results.ranked_all or (bool(tools) and is_full),
        "has_more": is_full and limit < _MOST_HITS,
    }
