"""Carry out `cly log` and `cly diff`."""

from collections.abc import Iterable, Iterator
from difflib import unified_diff
from itertools import islice
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.output import Reply
from cly.cli.sessions import describe
from cly.cli.text import Line, Styled, count, local_time
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.system.times import stored_time
from cly.store.tree.difference import Difference, differences
from cly.store.tree.history import SessionChange, entry_at, library_log, session_log


def log(
    name: Annotated[str | None, typer.Argument(metavar="[ID]", help="Only this session.")] = None,
    limit: Annotated[int | None, typer.Option(min=0, metavar="N", help="At most N.")] = None,
) -> Reply:
    """List the library's commits, or the revisions of one session.

    \b
    cly log --limit 10
    cly log 71e9
    """
    with Library.open() as library:
        every = library_log(library) if name is None else session_log(library, library.find(name))
        changes = list(islice(every, limit))
    commits = [
        {
            "commit": change.commit,
            "time": stored_time(change.time),
            "subject": change.subject,
            "machine": change.machine or None,
        }
        | (
            {"revision": e.revision, "message_count": e.session.message_count}
            if (e := change.entry)
            else {}
        )
        for change in changes
    ]
    return Reply(
        {"commits": commits}, map(_log_line, changes) if changes else ["No commits."], paged=True
    )


def diff(
    name: options.SessionName,
    old: Annotated[
        str | None,
        typer.Argument(metavar="[A]", help="A commit; by default the previous revision."),
    ] = None,
    new: Annotated[
        str | None, typer.Argument(metavar="[B]", help="A commit; by default the newest.")
    ] = None,
) -> Reply:
    """Show the messages that were added, edited or removed between two commits.

    \b
    cly diff 71e9
    cly diff 71e9 HEAD~5 HEAD~1
    """
    with Library.open() as library:
        entry = library.find(name)
        after = entry if new is None else entry_at(library, entry, new)
        before = _previous(library, entry) if old is None else entry_at(library, entry, old)
    earlier = before.revision if before else None

    def found() -> Iterator[Difference]:
        with library:
            yield from differences(library.objects, earlier, after.revision)

    payload = {"session": describe(after), "from_revision": earlier, "changes": found()}
    return Reply(payload, _diff_lines(found()), paged=True)


def _previous(library: Library, entry: Entry) -> Entry | None:
    states = (change.entry for change in session_log(library, entry))
    return next((state for state in states if state and state.revision != entry.revision), None)


def _log_line(change: SessionChange) -> Line:
    size = f"{count(change.entry.session.message_count, 'message')}  " if change.entry else ""
    when = local_time(stored_time(change.time))
    machine = Styled(f"  [{change.machine}]" if change.machine else "", "dim")
    return [Styled(change.commit[:10], "yellow"), f"  {when}  {size}{change.subject}", machine]


def _diff_lines(found: Iterable[Difference]) -> Iterator[Line]:
    difference = None
    for difference in found:
        message = difference.message
        yield Styled(f"@@ {message.role} {local_time(message.time)} ({difference.change})", "cyan")
        sides = [(difference.before or "").splitlines(), message.content.splitlines()]
        old, new = reversed(sides) if difference.change == "removed" else sides
        for line in islice(unified_diff(old, new, lineterm=""), 3, None):
            style = {"+": "green", "-": "red"}.get(line[0])
            yield Styled(line, style) if style else line
    if not difference:
        yield "The prose is the same."
