"""Choose the conversations that a brief tells of, and what it says of each."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from cly.ingest.pipeline.quarantine import is_suspicious
from cly.store.caches.catalog import Catalog
from cly.store.caches.lookup import short_names
from cly.store.filters import Filter, directory_spellings, place_of
from cly.store.model import Entry, Message, Session
from cly.store.projects.identity import top_of
from cly.store.projects.scope import in_folder
from cly.store.projects.worktrees import find_checkout
from cly.store.shares.tags import WITHHELD, has_tag

_CONSIDERED = 300
_SHOWN = 5
_SHOWN_FOR_FILES = 3
_LAST_MESSAGES = 30
_READ_FROM_END = 6


class Summary(Struct, frozen=True):
    """This is one conversation. No text in it is quarantined."""

    entry: Entry
    name: str
    title: str
    files: Sequence[str]  # those that it edited and that are changed now
    last_prompt: str
    last_answer: str
    read_from: int  # the position from which to read its end


def checkout_top(directory: str) -> Path | None:
    checkout = find_checkout(directory_spellings(directory)[-1])
    return checkout.top if checkout else None


def project_sessions(catalog: Catalog, directory: str, without: str | None) -> list[Entry]:
    """Return the project's newest sessions. Outside a repository, those of exactly that folder."""
    top = checkout_top(directory)
    which = in_folder(str(top or directory), Filter(without=without))
    tops = set(map(place_of, which.directories))

    def is_own(session: Session) -> bool:
        # A folder can hold other repositories, and another machine can have one at its path.
        if session.project and which.project and (session.project.root or session.project.origin):
            return which.project.holds(session)
        if top and not session.project:
            return checkout_top(session.directory or "/") in (None, top) or is_at_top(session)
        return is_at_top(session) and bool(top or not session.project)

    def is_at_top(session: Session) -> bool:
        return place_of(top_of(session) or "") in tops

    # The session that is briefed may be shared, together with its brief.
    entries = [each for each in catalog.select(which, _CONSIDERED) if not has_tag(each, WITHHELD)]
    return [entry for entry in entries if not entry.variant and is_own(entry.session)]


def choose(
    catalog: Catalog, entries: Sequence[Entry], edited: Mapping[str, Sequence[str]]
) -> list[Summary]:
    """Return those that edited the most of the changed files and the newest, the newest first."""
    editors = [entry for entry in entries if entry.folder in edited]
    editors.sort(key=lambda entry: -len(edited[entry.folder]))
    ordered = dict.fromkeys(entry.folder for entry in [*editors[:_SHOWN_FOR_FILES], *entries])
    folders = list(ordered)[:_SHOWN]
    chosen = [entry for entry in entries if entry.folder in folders]
    return [
        _item(catalog, entry, name, sorted(edited.get(entry.folder, ())))
        for entry, name in zip(chosen, short_names(catalog, chosen), strict=True)
        if not is_suspicious(name)
    ]


def _item(catalog: Catalog, entry: Entry, name: str, files: Sequence[str]) -> Summary:
    count = entry.session.message_count
    last = catalog.text.messages(entry.folder, max(0, count - _LAST_MESSAGES), _LAST_MESSAGES)
    asked = max((at for at, message in enumerate(last) if message.role == "user"), default=-1)
    prompt = _unless_quarantined(last[asked]) if asked >= 0 else ""
    answer = _unless_quarantined(last[-1]) if asked < len(last) - 1 else ""
    title = entry.session.title
    # A title is often the start of a prompt, cut off before what made that prompt suspicious.
    first = (
        catalog.text.messages(entry.folder, 0, _LAST_MESSAGES) if entry.session.quarantined else []
    )
    is_tainted = any(each.quarantine and _has_start(each.content, title) for each in first)
    title = "" if is_tainted or is_suspicious(title) else title
    files = [file for file in files if not is_suspicious(file)]
    return Summary(entry, name, title, files, prompt, answer, max(0, count - _READ_FROM_END))


def _unless_quarantined(message: Message) -> str:
    return "" if message.quarantine else message.content


def _has_start(content: str, title: str) -> bool:
    return "".join(title.split()).rstrip(".…")[:20] in "".join(content.split())
