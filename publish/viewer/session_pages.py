"""Render one session's pages: its messages, one message whole, a tool call, and its revisions."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice, pairwise

from msgspec.structs import replace
from starlette.responses import Response

from cly.ingest.activity.calls import CallRow, Calls
from cly.ingest.activity.index import Activity
from cly.ingest.activity.pasted import PastedImages
from cly.ingest.activity.prices import Prices
from cly.ingest.activity.stats import read_cells, tally
from cly.ingest.activity.subagents import subagent_messages
from cly.publish.conversation import turns
from cly.publish.subagents import delegations
from cly.publish.viewer.page_request import Visit
from cly.publish.viewer.templating import render
from cly.store.errors import SessionNotFound
from cly.store.filters import Filter
from cly.store.model import Entry, Message
from cly.store.tree.difference import Difference, differences
from cly.store.tree.history import entry_at, session_log

PAGE_MESSAGES = 50

# A session with more than this is first shown without its tool calls, if those are not indexed.
_INDEXED_AT_ONCE = 2_000_000
_CALL_LETTERS, _WHOLE_CALL_LETTERS = 20_000, 2_000_000
_MOST_REVISIONS = 200
_KEPT_COSTS = 1000
_costs: dict[tuple[object, ...], str] = {}


def session_page(visit: Visit) -> str:
    current = visit.entry
    entry, subagent = _state(visit, current), visit.text("subagent")
    activity = _activity(visit, entry, entry.tree == current.tree)
    overview = activity.overview(entry) if activity else None
    calls = Calls(activity, entry) if activity else None
    subagents = delegations(overview.subagents, calls) if overview and calls else []
    session, own, started_by = entry.session, None, None
    if subagent:
        own = list(subagent_messages(visit.library, entry, subagent))
        known = next((each for each in subagents if each.name == subagent), None)
        started_by = known.calls[0] if known and known.calls else None
        times = [message.time for message in own if message.time]
        session = replace(
            session,
            title=known.title if known else "Subagent",
            message_count=len(own),
            started=min(times, default=None),
            updated=max(times, default=None),
            model=None,
        )
    position = min(_position(visit, calls, own), max(0, session.message_count - 1))
    start = position - position % PAGE_MESSAGES
    count = PAGE_MESSAGES + 1
    messages = _messages(visit, entry, start, count) if own is None else own[start : start + count]
    copies = visit.library.catalog.copies(session.agent, session.session_id)
    return render(
        "session.html",
        visit=visit,
        entry=entry,
        session=session,
        turns=turns(messages, start, PAGE_MESSAGES, calls, subagent),
        start=start,
        size=PAGE_MESSAGES,
        has_more=len(messages) > PAGE_MESSAGES,
        overview=None if subagent else overview,
        cost=_cost(activity, entry) if activity and not subagent else "",
        subagents=subagents,
        started_by=started_by,
        images=PastedImages(activity, entry) if activity else None,
        is_waiting=not activity,
        keep={"subagent": subagent, "at": visit.text("at")},
        sides=[each for each in copies if each.session.owner == session.owner],
    )


def message_text(visit: Visit) -> str:
    entry = _state(visit, visit.entry)
    for message in _messages(visit, entry, visit.number("m") - 1, 1):
        return message.content
    raise SessionNotFound(f"{entry.name} has no message {visit.number('m')}.")


def call_page(visit: Visit) -> str:
    entry = _state(visit, visit.entry)
    calls = Calls(visit.indexed(entry), entry)
    call = calls.find(visit.path["key"])
    opened = calls.open(call, _CALL_LETTERS if visit.is_partial else _WHOLE_CALL_LETTERS)
    return render("call.html", visit=visit, entry=entry, call=call, opened=opened)


def image(visit: Visit) -> Response:
    entry = _state(visit, visit.entry)
    found = PastedImages(visit.indexed(entry), entry).open(visit.path["key"])
    return Response(found.data, media_type=found.media_type)


def revisions_page(visit: Visit) -> str:
    entry, skipped = visit.entry, visit.number("page") - 1
    log = islice(session_log(visit.library, entry), skipped * _MOST_REVISIONS, None)
    changes = list(islice(log, _MOST_REVISIONS + 1))
    pairs = list(pairwise([*changes, None]))[:_MOST_REVISIONS]
    has_more = len(changes) > _MOST_REVISIONS
    return render("revisions.html", visit=visit, entry=entry, pairs=pairs, has_more=has_more)


def difference_page(visit: Visit) -> str:
    library, start = visit.library, (visit.number("page") - 1) * PAGE_MESSAGES
    entry, old, new = visit.entry, visit.text("from"), visit.text("to")
    before = entry_at(library, entry, old) if old else None
    after = entry_at(library, entry, new) if new else entry
    every = differences(library.objects, before.revision if before else None, after.revision)
    found = list(islice(every, start, start + PAGE_MESSAGES + 1))
    shown = [(each, "\n".join(_changed_lines(each))) for each in found[:PAGE_MESSAGES]]
    has_more = len(found) > PAGE_MESSAGES
    calls = []
    if not has_more:
        earlier, later = _calls_by_key(visit, before), _calls_by_key(visit, after)
        calls = [
            ("added", [row for key, row in later.items() if key not in earlier], new),
            ("removed", [row for key, row in earlier.items() if key not in later], old),
        ]
    return render(
        "difference.html", visit=visit, entry=entry, changes=shown, calls=calls, has_more=has_more
    )


def _calls_by_key(visit: Visit, entry: Entry | None) -> dict[str, CallRow]:
    return {row.key: row for row in Calls(visit.indexed(entry), entry).every()} if entry else {}


def _activity(visit: Visit, entry: Entry, is_current: bool) -> Activity | None:
    """Return an index that holds the session, or None if the first screen should not wait."""
    is_small = sum(file.size for file in entry.session.native) < _INDEXED_AT_ONCE
    if visit.text("call") or (not is_current and (is_small or visit.is_partial)):
        return visit.indexed(entry)
    if is_current and (is_small or visit.is_partial):
        visit.index(entry)
    return visit.activity if is_current and visit.activity.overview(entry) else None


def _position(visit: Visit, calls: Calls | None, own: list[Message] | None) -> int:
    """Return the position of the message that was asked for, or that the call asked for follows."""
    if not (calls and visit.text("call")):
        return visit.number("m") - 1
    row = calls.find(visit.text("call"))
    if own is None:
        return calls.position(row)
    earlier = (at for at, message in enumerate(own) if (message.time or "") <= (row.time or "~"))
    return max(earlier, default=0)


def _cost(activity: Activity, entry: Entry) -> str:
    """Return a session's cost. It is kept, so that turning pages is as quick at any length."""
    key = (entry.tree, *Prices().own.items())
    if (cost := _costs.get(key)) is None:
        only = Filter(folders=(entry.folder,))
        total = tally(None, list(read_cells(activity, only, messages=False)))
        if len(_costs) >= _KEPT_COSTS:
            _costs.clear()
        cost = _costs[key] = total.cost_text() if total.requests else ""
    return cost


def _state(visit: Visit, entry: Entry) -> Entry:
    return entry_at(visit.library, entry, visit.text("at")) if visit.text("at") else entry


def _messages(visit: Visit, entry: Entry, start: int, count: int) -> list[Message]:
    if visit.text("subagent"):
        every = subagent_messages(visit.library, entry, visit.text("subagent"))
    elif visit.text("at"):
        every = visit.library.messages(entry)
    else:
        return visit.library.catalog.text.messages(entry.folder, start, count)
    return list(islice(every, start, start + count))


def _changed_lines(difference: Difference) -> Iterator[str]:
    if difference.before is not None:
        texts = (difference.before, difference.message.content)
        old, new = (text[:_WHOLE_CALL_LETTERS].splitlines() for text in texts)
        yield from islice(unified_diff(old, new, lineterm=""), 2, None)
