"""Find the session and the prompt behind each line of a file."""

import os
import re
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from pathlib import Path

from msgspec import Struct

from cly.ingest.activity.index import Activity
from cly.ingest.attribution.edits import Edit, Edits
from cly.ingest.attribution.matching import Line, Matcher
from cly.store.errors import ClyError, UsageError
from cly.store.filters import Filter, directory_spellings
from cly.store.model import Entry, Message
from cly.store.projects.commits import Commit, committed_file, last_changes
from cly.store.projects.worktrees import find_checkout
from cly.store.system.encoding import text_encoding

_LINES = re.compile(r"(.+):([0-9]{1,18})(?:-([0-9]{1,18}))?", re.DOTALL)
_PROMPT = """SELECT coalesce(max(position), 0) FROM sessions JOIN files ON session = sessions.id
    JOIN messages ON file = files.id WHERE folder = ? AND name = '' AND is_prompt AND time <= ?"""


class Author(Struct, frozen=True):
    entry: Entry
    position: int  # of the prompt that led to the edit, counted from 0
    prompt: Message | None


class BlamedLine(Struct, frozen=True):
    number: int
    text: str
    commit: str | None  # None if it is not committed
    authors: tuple[Author, ...]


class Target(Struct, frozen=True):
    """This is a text file, and which of its lines are asked about."""

    path: Path
    lines: list[str]
    wanted: range


def read_target(name: str, folder: str = "", check: Callable[[Path], None] | None = None) -> Target:
    """Open `FILE`, `FILE:LINE` or `FILE:LINE-LINE`. A file of exactly that name comes first.

    A relative name starts at `folder`. `check` may refuse the path before it is looked at.
    """
    name = os.path.join(folder, os.path.expanduser(name.replace("\0", "")))
    numbered = None if os.path.lexists(name) else _LINES.fullmatch(name)
    name = numbered[1] if numbered else name
    path = Path(directory_spellings(name)[-1])
    if check:
        check(path)
    if not path.is_file():
        cause = "is not a file" if path.exists() else "does not exist"
        hint = "Name a file, as FILE, FILE:LINE or FILE:LINE-LINE."
        raise ClyError(f"{name} {cause}.", hint=hint, code="file-not-found")
    lines = _lines(path.read_bytes())
    if any("\0" in line for line in lines):
        hint = "`cly list --file` finds the sessions that wrote it."
        raise ClyError(f"{name} is a binary file, and has no lines.", hint=hint, code="not-text")
    if not numbered:
        return Target(path, lines, range(len(lines)))
    first, last = int(numbered[2]), int(numbered[3] or numbered[2])
    if not 1 <= first <= last:
        raise UsageError("That is no range of lines.", hint="Count from 1, and upwards: FILE:3-9.")
    if first > len(lines):
        message = f"{name} has no line {first}: its last line is {len(lines)}."
        raise UsageError(message, hint="Name an earlier line, or none.")
    return Target(path, lines, range(first - 1, min(last, len(lines))))


def blame(
    activity: Activity, target: Target, which: Filter, theirs: Activity | None = None
) -> list[BlamedLine]:
    """Return the wanted lines with their authors, who may also be in the teammates' library.

    The activity indexes must be up to date.
    """
    checkout = find_checkout(target.path.parent)
    top = checkout.top if checkout else target.path.parent
    place = target.path.relative_to(top).as_posix()
    commits, names = _commits(top, place, target.lines) if checkout else ({}, set())
    matcher = Matcher(
        [
            Line(text, commit.authored, commit.committed)
            if (commit := commits.get(at))
            else Line(text)
            for at, text in enumerate(target.lines)
        ]
    )
    others = [Edits(theirs, str(top), which)] if theirs else []
    matcher.find_in(Edits(activity, str(top), which), {place, *names}, *others)
    edits = matcher.authors()
    for before, after in pairwise(list(edits)):
        between = range(before + 1, after)
        is_blank = not any(target.lines[at].strip() for at in between)
        if is_blank and edits[before] == edits[after]:
            own = (at for at in between if commits.get(at) is commits.get(before))
            edits |= dict.fromkeys(own, edits[before])
    authors = {
        edit: _author(theirs if theirs and edit.entry.session.owner else activity, edit)
        for edit in set().union(*edits.values())
    }
    return [
        BlamedLine(
            at + 1,
            target.lines[at],
            commits[at].sha if at in commits else None,
            tuple(
                {
                    authors[e].entry.folder: authors[e] for e in _oldest_first(edits.get(at, []))
                }.values()
            ),
        )
        for at in target.wanted
    ]


def runs(lines: list[BlamedLine]) -> Iterator[list[BlamedLine]]:
    """Group neighbouring lines that have the same commit and the same prompt behind them."""

    def origin(line: BlamedLine) -> object:
        return line.commit, [(author.entry.folder, author.position) for author in line.authors]

    return (list(run) for _, run in groupby(lines, origin))


def _commits(top: Path, place: str, lines: list[str]) -> tuple[dict[int, Commit], set[str]]:
    """Return the commit of each line that has one, and the file's earlier names.

    git would run the repository's filters to read the working tree, so the comparison is made here.
    """
    found = committed_file(top, place)
    if not found:
        return {}, set()
    name, old = found[0], _lines(found[1])
    commits, names = last_changes(top, name)
    if old != lines:
        blocks = SequenceMatcher(None, old, lines).get_matching_blocks()
        pairs = ((a + step, b + step) for a, b, size in blocks for step in range(size))
        commits = {now: commits[then] for then, now in pairs if then in commits}
    return commits, {name, *names}


def _lines(content: bytes) -> list[str]:
    text = content.decode(text_encoding(content, may_guess=True)).removeprefix("\ufeff")
    return [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []


def _author(activity: Activity, edit: Edit) -> Author:
    position = activity.connection.execute(_PROMPT, [edit.entry.folder, edit.time]).fetchone()[0]
    messages = activity.library.catalog.text.messages(edit.entry.folder, position, 1)
    return Author(edit.entry, position, next(iter(messages), None))


def _oldest_first(edits: list[Edit]) -> list[Edit]:
    """Put a session before the forks that hold a copy of its call."""

    def age(edit: Edit) -> tuple[bool, str, str]:
        session = edit.entry.session
        return bool(session.forked_from), session.started or "", session.updated or ""

    return sorted(edits, key=age)
