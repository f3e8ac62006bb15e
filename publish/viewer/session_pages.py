"""The pages of one session: its messages, one message whole, a tool call, and its revisions."""

from collections.abc import Iterator
from difflib import unified_diff
from itertools import islice, pairwise

from cly.ingest.activity.calls import Calls
from cly.publish.conversation import subagent_messages, turns
from cly.publish.viewer.page_request import Visit
from cly.publish.viewer.templating import render
from cly.store.errors import SessionNotFound
from cly.store.model import Entry, Message
from cly.store.tree.difference import Difference, differences
from cly.store.tree.history import entry_at, session_log

PAGE_MESSAGES = 50

# A session with more than this is first shown without its tool calls, if those are not indexed.
_INDEXED_AT_ONCE = 2_000_000
_CALL_LETTERS, _WHOLE_CALL_LETTERS = 20_000, 2_000_000
_MOST_REVISIONS = 200


def session_page(visit: Visit) -> str:
    current = visit.library.find(visit.path["name"])
    entry, subagent = _state(visit, current), visit.text("subagent")
    position = visit.number("m") - 1
    if not subagent:
        position = min(position, max(0, entry.session.message_count - 1))
    start = position - position % PAGE_MESSAGES
    messages = _messages(visit, entry, start, PAGE_MESSAGES + 1)
    is_current = entry.tree == current.tree
    is_small = sum(file.size for file in entry.session.native) < _INDEXED_AT_ONCE
    if is_current and (is_small or visit.is_partial):
        visit.index(entry)
    overview = visit.activity.overview(entry) if is_current else None
    calls = Calls(visit.activity, entry) if overview else None
    session = entry.session
    return render(
        "session.html",
        visit=visit,
        entry=entry,
        turns=turns(messages, start, PAGE_MESSAGES, calls, subagent),
        start=start,
        size=PAGE_MESSAGES,
        has_more=len(messages) > PAGE_MESSAGES,
        overview=overview,
        is_waiting=is_current and not overview,
        keep={"subagent": subagent, "at": visit.text("at")},
        sides=visit.library.catalog.copies(session.agent, session.session_id),
    )


def message_text(visit: Visit) -> str:
    entry = _state(visit, visit.library.find(visit.path["name"]))
    for message in _messages(visit, entry, visit.number("m") - 1, 1):
        return message.content
    raise SessionNotFound(f"{entry.name} has no message {visit.number('m')}.")


def call_page(visit: Visit) -> str:
    entry = visit.library.find(visit.path["name"])
    while not visit.index(entry):
        pass
    calls = Calls(visit.activity, entry)
    call = calls.find(visit.path["key"])
    opened = calls.open(call, _CALL_LETTERS if visit.is_partial else _WHOLE_CALL_LETTERS)
    return render("call.html", visit=visit, entry=entry, call=call, opened=opened)


def revisions_page(visit: Visit) -> str:
    entry, skipped = visit.library.find(visit.path["name"]), visit.number("page") - 1
    log = islice(session_log(visit.library, entry), skipped * _MOST_REVISIONS, None)
    changes = list(islice(log, _MOST_REVISIONS + 1))
    pairs = list(pairwise([*changes, None]))[:_MOST_REVISIONS]
    has_more = len(changes) > _MOST_REVISIONS
    return render("revisions.html", visit=visit, entry=entry, pairs=pairs, has_more=has_more)


def difference_page(visit: Visit) -> str:
    library, start = visit.library, (visit.number("page") - 1) * PAGE_MESSAGES
    entry, old, new = library.find(visit.path["name"]), visit.text("from"), visit.text("to")
    before = entry_at(library, entry, old).revision if old else None
    after = entry_at(library, entry, new) if new else entry
    every = differences(library.objects, before, after.revision)
    found = list(islice(every, start, start + PAGE_MESSAGES + 1))
    shown = [(each, "\n".join(_changed_lines(each))) for each in found[:PAGE_MESSAGES]]
    has_more = len(found) > PAGE_MESSAGES
    return render("difference.html", visit=visit, entry=entry, changes=shown, has_more=has_more)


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
