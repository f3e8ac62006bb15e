"""Find commits by name, and list the states that one session went through."""

import re
from collections.abc import Iterator
from itertools import islice

from msgspec import Struct

from cly.store.errors import ClyError, MalformedState, SessionNotFound
from cly.store.git.commits import Commit, read_commit, walk_history
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.system.controls import plain_line
from cly.store.tree.commit_messages import MORE_TRAILER, SESSION_TRAILER
from cly.store.tree.sessions import copies_in


class SessionChange(Struct, frozen=True):
    """This is a commit, with the state in which it left the session that was asked about."""

    commit: str
    time: int
    subject: str
    machine: str
    entry: Entry | None = None


def commits(library: Library) -> Iterator[tuple[str, Commit]]:
    head = library.catalog.note("head")
    return walk_history(library.objects, head) if head else iter(())


def library_log(library: Library) -> Iterator[SessionChange]:
    return (SessionChange(oid, c.time, c.subject, c.machine) for oid, c in commits(library))


def session_log(library: Library, entry: Entry) -> Iterator[SessionChange]:
    """Yield the commits that changed a session, the newest first."""
    session = entry.session
    trailer = plain_line(f"{SESSION_TRAILER}{session.agent}:{session.session_id}")
    for oid, commit in commits(library):
        names_others = SESSION_TRAILER in commit.message and MORE_TRAILER not in commit.message
        if names_others and trailer not in commit.message:
            continue
        if state := _valid_state(library, entry, commit.tree):
            before = (_valid_state(library, entry, library.tree(p)) for p in commit.parents)
            if all(not earlier or earlier.tree != state.tree for earlier in before):
                yield SessionChange(oid, commit.time, commit.subject, commit.machine, state)


def resolve_commit(library: Library, name: str) -> str:
    """Return a commit from a prefix of its id, or from HEAD, with any number of `~N` and `^`."""
    parts = re.fullmatch(r"(head|main|[0-9a-f]{4,40})((?:~\d{0,9}|\^)*)", name.strip().lower())
    if parts:
        base = "" if parts[1] in ("head", "main") else parts[1]
        fitting = (oid for oid, _ in commits(library) if oid.startswith(base))
        found = list(islice(fitting, 2 if 0 < len(base) < 10 else 1))
        steps = sum(int(step or 1) for step in re.findall(r"[~^](\d*)", parts[2]))
        while steps and len(found) == 1:
            found, steps = list(read_commit(library.objects, found[0]).parents[:1]), steps - 1
        if len(found) == 1:
            return found[0]
    raise ClyError(
        f"{name!r} does not name one commit of the library.",
        hint="`cly log` lists them.",
        code="commit-not-found",
    )


def entry_at(library: Library, entry: Entry, commit: str) -> Entry:
    """Return a session as it was in the commit of that name."""
    if entry.session.owner:
        hint = "A share has only the newest state of a teammate's session."
        raise SessionNotFound(f"{entry.name} has no earlier revisions here.", hint=hint)
    state = _state(library, entry, library.tree(resolve_commit(library, commit)))
    if not state:
        raise SessionNotFound(
            f"{entry.name} was not yet archived in commit {commit}.",
            hint=f"`cly log {entry.name}` lists its revisions.",
        )
    return state


def _valid_state(library: Library, entry: Entry, tree: str) -> Entry | None:
    """Return the session as a tree has it, or None if that is malformed.

    One malformed state must not hide the revisions before it.
    """
    try:
        return _state(library, entry, tree)
    except MalformedState:
        return None


def _state(library: Library, entry: Entry, tree: str) -> Entry | None:
    """Return the same side, or the main one from before the session diverged."""
    copies = copies_in(library.objects, tree, entry.session.agent, entry.session.session_id)
    same_side = [copy for copy in copies if copy.variant == entry.variant]
    return next(iter(same_side or copies), None)
