"""Write commit messages that name projects and titles.

Such a message follows from its action and two trees alone. The history filter writes it again
from what it leaves, so no erased title stays and every device derives the same commit. That
makes the wording here a part of the format.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from cly.store.errors import MalformedState
from cly.store.git.commits import Commit
from cly.store.git.objects import EMPTY_TREE, TREE, Readable, differing_entries, look_up
from cly.store.model import Session
from cly.store.system.controls import plain_line
from cly.store.tree.folders import key_of
from cly.store.tree.labels import Labels, labels_tree, read_labels
from cly.store.tree.layout import LABELS, SESSIONS
from cly.store.tree.sessions import find_copies, read_session

SESSION_TRAILER = "Session: "
MORE_TRAILER = "More-sessions: "

_ACTION = re.compile(r"\nAction: ([^\n]+)\n\Z")
_MOST_NAMED = 200
_MOST_IN_SUBJECT = 3
_SUBJECT_LETTERS, _TITLE_LETTERS, _PROJECT_LETTERS = 60, 100, 30


class _Change(NamedTuple):
    name: str
    project: str
    title: str
    detail: str


def commit_message(objects: Readable, action: str, before: str, after: str) -> str:
    """Return the message of a commit from root `before` to root `after`.

    It is the action alone where no session or label changed.
    """
    return _described(objects, action, before, after) or f"{action}\n"


def rewritten_message(objects: Readable, commit: Commit, before: str) -> str:
    """Return the message for a commit whose tree, or whose parent's tree `before`, was changed."""
    found = _ACTION.search(commit.message)
    if not found:
        return commit.message
    described = _described(objects, found[1], before, commit.tree)
    return described or f"{found[1]} what has since been removed\n"


def _described(objects: Readable, action: str, before: str, after: str) -> str | None:
    folders = list(_changed(objects, before, after, SESSIONS, 3))
    labelled = {
        path.partition("/")[2] for path, _, _ in _changed(objects, before, after, LABELS, 2)
    }
    # By key, the old and the new tree of the first side that changed, the newest month first.
    states: dict[str, tuple[str, str]] = {}
    for folder, old, new in sorted(folders, key=lambda each: each[0].split("/")[2], reverse=True):
        states.setdefault(key_of(folder), (old, new))
    keys = [*states, *sorted(labelled - states.keys())]
    has_labels = any(look_up(objects, root, LABELS) for root in (before, after))
    changes = []
    for key in keys[:_MOST_NAMED]:
        was, now = (
            read_labels(objects, labels_tree(objects, root, key)) if has_labels else Labels()
            for root in (before, after)
        )
        with suppress(MalformedState):
            if key in states:
                changes.append(_growth(objects, *states[key], now))
            elif copies := find_copies(objects, after, key):
                changes.append(_change(copies[0].session, now, _relabelling(was, now)))
    return _worded(action, changes, len(keys)) if keys else None


def _changed(
    objects: Readable, before: str, after: str, top: str, depth: int
) -> Iterator[tuple[str, str, str]]:
    """Yield the path, the old and the new tree of each changed folder `depth` below `top`."""

    def below(path: str, old: str, new: str, left: int) -> Iterator[tuple[str, str, str]]:
        for name, was, now in differing_entries(objects, old, new):
            if now and now.kind == TREE and (path or name == top):
                earlier = was.oid if was and was.kind == TREE else EMPTY_TREE
                found = (f"{path}/{name}".lstrip("/"), earlier, now.oid)
                yield from below(*found, left - 1) if left else [found]

    return below("", before, after, depth)


def _growth(objects: Readable, old: str, new: str, labels: Labels) -> _Change:
    session = read_session(objects, new).session
    count = session.message_count
    detail = f"{count:,} message{'s' * (count != 1)}"
    if old != EMPTY_TREE and (added := count - read_session(objects, old).session.message_count):
        detail = f"{added:+,} message{'s' * (abs(added) != 1)}"
    return _change(session, labels, f"{_line(session.agent, _PROJECT_LETTERS)}, {detail}")


def _relabelling(was: Labels, now: Labels) -> str:
    parts = [f"+{tag}" for tag in now.tags if tag not in was.tags]
    parts += [f"-{tag}" for tag in was.tags if tag not in now.tags]
    return _line(" ".join(parts), _TITLE_LETTERS)


def _change(session: Session, labels: Labels, detail: str) -> _Change:
    folder = re.split(r"[/\\]", (session.directory or "").rstrip("/\\"))[-1]
    project = _line(session.project.name if session.project else folder, _PROJECT_LETTERS)
    title = _line(labels.title or session.title or session.session_id, _TITLE_LETTERS)
    return _Change(plain_line(f"{session.agent}:{session.session_id}"), project, title, detail)


def _worded(action: str, changes: list[_Change], total: int) -> str:
    projects = sorted({change.project for change in changes} - {""})
    where = _listed(projects, len(projects))
    lines = [f'{_before(c.project)}"{c.title}"{_after(c.detail)}' for c in changes]
    if total == len(changes) == 1:
        title, detail = changes[0].title, changes[0].detail
        what = f'"{_cut(title, _SUBJECT_LETTERS)}"{_after(detail)}'
        lines *= len(title) > _SUBJECT_LETTERS
    else:
        letters = _SUBJECT_LETTERS // 2
        titles = _listed([f'"{_cut(change.title, letters)}"' for change in changes], total)
        what = f"{total:,} session{'s' * (total != 1)}" + (f": {titles}" if changes else "")
    trailers = [SESSION_TRAILER + name for name in sorted(change.name for change in changes)]
    if total > len(changes):
        trailers.append(f"{MORE_TRAILER}{total - len(changes)}")
    subject = f"{_before(where)}{action} {what}"
    paragraphs = [[subject], [f"- {line}" for line in lines], [*trailers, f"Action: {action}"]]
    return "\n\n".join("\n".join(each) for each in paragraphs if each) + "\n"


def _listed(names: list[str], total: int) -> str:
    shown = names[:_MOST_IN_SUBJECT]
    return ", ".join(shown) + (f" and {total - len(shown):,} more" if total > len(shown) else "")


def _before(project: str) -> str:
    return f"{project}: " if project else ""


def _after(detail: str) -> str:
    return f" ({detail})" if detail else ""


def _line(text: str, letters: int) -> str:
    """Return text that a git host does not act on: "Fix acme/api#12" would close that issue."""
    unlinked = re.sub(r"(?ai)(?:https?://)+", "", plain_line(text))
    return _cut(re.sub(r"(?<=[^ ])(?=[#!][0-9])", " ", unlinked), letters)


def _cut(text: str, letters: int) -> str:
    return text if len(text) <= letters else text[: letters - 1].rstrip(" ") + "…"
