"""Find the sessions behind a commit or a range of commits, the best first."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, get_args

import msgspec

from cly.ingest.activity.index import Activity
from cly.ingest.activity.line_keys import GAP_LINE, bare_lines
from cly.ingest.attribution.edits import Edits, among
from cly.ingest.attribution.matching import Line, Matcher
from cly.store.errors import UsageError
from cly.store.filters import Filter
from cly.store.model import Entry
from cly.store.projects.commits import (
    Commit,
    FileDiff,
    is_cut_off,
    is_range,
    is_revision,
    read_commits,
)
from cly.store.projects.git import GitFailed
from cly.store.projects.worktrees import find_checkout
from cly.store.system.times import format_time

# id: it printed the commit's id. message: it committed with that subject at that time.
# content: it wrote the lines. plan: it proposed lines that no session is known to have written.
How = Literal["id", "message", "content", "plan"]

_FOLDERS = "SELECT folder FROM sessions JOIN files ON session = sessions.id"
_BY_ID = f"{_FOLDERS} JOIN commits ON file = files.id WHERE"
_BY_MESSAGE = f"""{_FOLDERS} JOIN calls INDEXED BY calls_that_commit ON file = files.id
    WHERE commit_command IS NOT NULL AND time BETWEEN ? AND ? AND instr(commit_command, ?)
    AND NOT refused"""
_APPROVAL = timedelta(hours=1)  # A call is recorded before the person allows it.
_RECENT = timedelta(hours=12)
_TELLING_SUBJECT = 15
_SHORTEST_PRINTED_ID = 7


class Match(msgspec.Struct, frozen=True):
    entry: Entry
    how: tuple[How, ...]
    lines: int  # of those that the commits add and remove, blank ones aside
    share: float


def sessions_behind(
    activity: Activity, revision: str, directory: Path | None, which: Filter
) -> list[Match]:
    """Match a revision of the repository around `directory`. A commit id needs no repository."""
    revision = revision.replace("\0", "").strip()
    checkout = find_checkout(directory) if directory else None
    if not checkout:
        return _by_id_alone(activity, revision, which, "There is no repository here.")
    tally = _Tally(Edits(activity, str(checkout.top), which, plans=True))
    cut = ""
    try:
        for commit in read_commits(checkout.top, revision):
            if is_cut_off(checkout, commit.sha):
                cut, commit.files = commit.sha, []
            tally.add(commit)
    except GitFailed as error:
        if is_revision(checkout.top, revision):
            raise
        return _by_id_alone(activity, revision, which, error.message)
    matches = tally.matches()
    if cut and not matches:
        message = f"This clone is shallow, and cannot tell what {cut[:8]} changed."
        raise UsageError(message, hint="Run `git fetch --deepen=1`, or `git fetch --unshallow`.")
    if tally.commits or is_range(revision):
        return matches
    return _by_id_alone(activity, revision, which, "It names something else in this repository.")


def _by_id_alone(activity: Activity, name: str, which: Filter, why: str) -> list[Match]:
    if not re.fullmatch("[0-9a-f]{4,64}", name.lower()):
        raise UsageError(
            f"{name!r} names no commit. {why}",
            hint="In a repository, name a revision such as HEAD~2, or a range such as main..fix.",
        )
    query = f"{_BY_ID} instr(sha, ?1) = 1 OR instr(?1, sha) = 1"
    folders = [folder for (folder,) in activity.connection.execute(query, [name.lower()])]
    entries = activity.library.sessions(among(which, folders))
    return [Match(entry, ("id",), 0, 0.0) for entry in entries]


class _Tally:
    """This holds the sum of the evidence for each session, by its folder."""

    def __init__(self, edits: Edits) -> None:
        self.commits = 0
        self._edits, self._run = edits, edits.activity.connection.execute
        self._how: dict[str, set[How]] = defaultdict(set)
        self._made, self._lines, self._total = Counter[str](), Counter[str](), 0
        self._last_edit: dict[str, str] = defaultdict(str)

    def add(self, commit: Commit) -> None:
        self.commits += 1
        makers: dict[str, How] = dict.fromkeys(self._by_message(commit), "message")
        for folder in self._by_id(commit):
            makers[folder] = "id"
        for folder, how in makers.items():
            self._how[folder].add(how)
            self._made[folder] += 1
        for file in commit.files:
            self._add_file(commit, file)

    def matches(self) -> list[Match]:
        def merit(folder: str) -> tuple[float, str, str]:
            share = self._lines[folder] / max(1, self._total)
            return share + self._made[folder] / self.commits, self._last_edit[folder], folder

        entries = self._edits.entries(self._how)
        return [
            Match(
                entries[folder],
                tuple(sorted(self._how[folder], key=get_args(How).index)),
                self._lines[folder],
                self._lines[folder] / max(1, self._total),
            )
            for folder in sorted(entries, key=merit, reverse=True)
        ]

    def _by_id(self, commit: Commit) -> Iterator[str]:
        starts = [commit.sha[:end] for end in range(_SHORTEST_PRINTED_ID, len(commit.sha) + 1)]
        query = f"{_BY_ID} sha IN ({', '.join('?' * len(starts))})"
        return (folder for (folder,) in self._run(query, starts))

    def _by_message(self, commit: Commit) -> Iterator[str]:
        since = _before(commit.authored, _APPROVAL)
        subject = bare_lines(commit.subject)[0]
        rows = self._run(_BY_MESSAGE, [since, commit.authored, subject]) if subject else ()
        for folder, entry in self._edits.entries(folder for (folder,) in rows).items():
            if len(subject) >= _TELLING_SUBJECT and self._edits.is_ours(entry) is not False:
                yield folder

    def _add_file(self, commit: Commit, file: FileDiff) -> None:
        recently = _before(commit.authored, _RECENT)
        for runs, others in ((file.added, file.removed), (file.removed, file.added)):
            # A line that only moves, or is indented anew, is not this commit's work.
            texts = _texts(runs)
            bare, kept = bare_lines("\n".join(texts)), set(bare_lines("\n".join(_texts(others))))
            new = {
                at for at, line in enumerate(bare) if line and line != b"\0" and line not in kept
            }
            if not new:
                continue
            self._total += len(new)
            lines = [Line(text, commit.authored, commit.committed) for text in texts]
            matcher = Matcher(lines, removed=runs is file.removed)
            matcher.find_in(self._edits, file.paths)
            authors = {at: edits for at, edits in matcher.authors().items() if at in new}
            uses = Counter(edit for edits in authors.values() for edit in edits)
            is_mostly_known = 2 * len(authors) >= len(new)
            for edits in authors.values():
                # A few lines of an old edit are boilerplate that someone has written again.
                counted = {
                    edit.entry.folder: edit
                    for edit in edits
                    if is_mostly_known
                    or edit.time >= recently
                    or 2 * uses[edit] >= max(3, sum(map(bool, matcher.side(edit))))
                }
                for folder, edit in counted.items():
                    self._how[folder].add("content" if edit.path else "plan")
                    self._lines[folder] += 1
                    self._last_edit[folder] = max(edit.time, self._last_edit[folder])


def _before(time: str, span: timedelta) -> str:
    return format_time(datetime.fromisoformat(time) - span)


def _texts(runs: Iterable[list[str]]) -> list[str]:
    return [text for run in runs if run for text in (*run, GAP_LINE)]
