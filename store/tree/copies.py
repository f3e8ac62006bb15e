"""Unite the copies of one session. Capture, import and sync all go by this rule."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from cly.store.git.objects import Readable, Writable
from cly.store.model import Entry
from cly.store.tree.comparison import (
    Comparison,
    is_derived,
    native_bytes,
    parsed_bytes,
    place_remover,
)
from cly.store.tree.content_ids import PREFIX
from cly.store.tree.hiding import hide
from cly.store.tree.layout import session_folder
from cly.store.tree.native_union import is_appended, unite_native
from cly.store.tree.sessions import read_messages, write_session

# Tells whether the first of two copies with the same messages is the one to keep.
Preference = Callable[[Entry, Entry], bool]


class Folded(NamedTuple):
    entry: Entry
    replaces: tuple[str, ...]  # the trees of the copies that it has taken in


def message_ids(objects: Readable, entry: Entry) -> list[str]:
    return [message.id for message in read_messages(objects, entry)]


def settle(objects: Writable, copies: Iterable[Entry]) -> list[Entry]:
    """Unite what can be united, and give the sides that remain their folders, the main one first.

    The result depends on the set of copies alone, not on their order or on any clock.
    """
    comparison, sides = Comparison(objects), list[Entry]()
    for copy in sorted({copy.tree: copy for copy in copies}.values(), key=_rank, reverse=True):
        entry, replaced = fold(comparison, copy, sides, _outranks)
        sides = [hide(comparison, side, entry) for side in sides if side.tree not in replaced]
        sides.append(entry)
    return _placed(objects, sides)


def fold(
    comparison: Comparison,
    entry: Entry,
    copies: Sequence[Entry],
    is_preferred: Preference,
    continues: str | None = None,
) -> Folded:
    """Unite `entry` with each copy that it holds or that holds it.

    `continues` is the tree of a copy that `entry` is known to have grown from.
    """
    replaced = []
    for copy in copies:
        if _undoes(comparison, copy, entry):
            entry = copy
        elif not _undoes(comparison, entry, copy):
            entry, other = hide(comparison, entry, copy), hide(comparison, copy, entry)
            holds = copy.tree == continues or comparison.holds_messages(entry, other)
            is_held = comparison.holds_messages(other, entry)
            if not (holds or is_held):
                continue
            if holds and is_held:
                more, fewer = (
                    _has_logs(comparison, *two) for two in ((entry, other), (other, entry))
                )
                holds = is_preferred(entry, other) if more == fewer else more
            entry = _absorb(comparison, *((entry, other) if holds else (other, entry)))
        replaced.append(copy.tree)
    return Folded(entry, tuple(replaced))


def keeps(objects: Writable, sides: Sequence[Entry], copy: Entry) -> bool:
    """Return whether one of the sides has every message, native file and marker of `copy`."""
    comparison = Comparison(objects)
    return any(
        side.tree == copy.tree
        or _undoes(comparison, side, copy)
        or (hide(comparison, side, copy) is side and _has_all(comparison, side, copy))
        for side in sides
    )


def _has_all(comparison: Comparison, entry: Entry, copy: Entry) -> bool:
    """Tell whether `entry` holds all the messages and native files of `copy`.

    `entry` must already have the markers of `copy`.
    """
    copy = hide(comparison, copy, entry)
    if not comparison.holds_messages(entry, copy):
        return False
    united = unite_native(comparison, entry, copy)
    return {each.tree for each in united} <= {each.tree for each in comparison.versions(entry)}


def _undoes(comparison: Comparison, entry: Entry, copy: Entry) -> bool:
    """Return whether `entry` is what the user brought back in the place of redacted `copy`."""
    return entry.session.unredacted > copy.session.unredacted and _has_all(
        comparison, hide(comparison, entry, copy), copy
    )


def _has_logs(comparison: Comparison, entry: Entry, copy: Entry) -> bool:
    """Return whether `entry` has every line of the logs that the prose of `copy` comes from."""
    ours = {each.file.name: each.tree for each in comparison.versions(entry)}
    unplace = place_remover(entry.session, copy.session)
    return not ours or all(
        file.name in ours and comparison.holds_file(ours[file.name], tree, unplace)
        for file, tree in comparison.versions(copy)
        if file.parsed and is_appended(file)
    )


def _absorb(comparison: Comparison, winner: Entry, loser: Entry) -> Entry:
    """Return the winner's prose, with the native files and the facts of both."""
    session, other = winner.session, loser.session
    if not is_derived(session) and parsed_bytes(other) > parsed_bytes(session):
        # The paths in a native copy are those of the place where it was written.
        versions = unite_native(comparison, loser, winner)
        is_same = (winner.revision, session.title) == (loser.revision, other.title)
        # Prose that has outgrown the native copy must never be derived from it again.
        version = other.reader_version if is_same else 0
        session = replace(
            session, reader_version=version, origin=other.origin, directory=other.directory
        )
    else:
        versions = unite_native(comparison, winner, loser)
    if {each.tree for each in versions} - {each.tree for each in comparison.versions(winner)}:
        counts = Counter(session.redactions) | Counter(other.redactions)
        session = replace(session, redactions=dict(counts))
    if not set(other.all_branches) <= set(session.all_branches):
        branches = tuple(dict.fromkeys([*other.all_branches, *session.all_branches]))
        session = replace(
            session,
            branch=session.branch or other.branch,
            branches=branches if len(branches) > 1 else (),
        )
    session = replace(
        session,
        native=tuple(each.file for each in versions),
        project=session.project or other.project,
        generation=max(session.generation, other.generation),
        unredacted=max(session.unredacted, other.unredacted),
    )
    if (session, versions) == (winner.session, comparison.versions(winner)):
        return winner
    trees = {each.file.name: each.tree for each in versions}
    return write_session(comparison.objects, session, winner.revision, trees)


def _rank(copy: Entry) -> tuple[int, bool, int, int, str]:
    session = copy.session
    derived = is_derived(session)
    return session.reader_version, derived, session.generation, native_bytes(session), copy.tree


def _outranks(one: Entry, other: Entry) -> bool:
    return _rank(one) > _rank(other)


def _placed(objects: Readable, sides: list[Entry]) -> list[Entry]:
    """Order and name the sides by how they begin, so that they keep their names as they grow."""
    if len(sides) < 2:
        return [replace(side, folder=session_folder(side.session)) for side in sides]
    said = {
        side.tree: [(m.id, _digest(m.content)) for m in read_messages(objects, side)]
        for side in sides
    }

    def order(side: Entry) -> tuple[object, ...]:
        ids = [identity for identity, _ in said[side.tree]]
        is_imported = any(each.startswith(PREFIX) for each in ids[:1])
        # The last message may still grow.
        start = [*said[side.tree][:-1], *((identity, "") for identity in ids[-1:])]
        return -side.session.generation, is_imported, start, repr(side.session.origin), side.tree

    sides, earlier, names = sorted(sides, key=order), set[tuple[str, str]](), []
    for side in sides:
        # After an id and never a text, of which a name would outlast its redaction.
        names.append(_digest(next((s[0] for s in said[side.tree] if s not in earlier), "")))
        earlier.update(said[side.tree])
    names[0] = ""
    for at in reversed(range(1, len(names))):
        while names[at] in names[at + 1 :]:
            names[at] = _digest(names[at])
    return [
        replace(side, folder=session_folder(side.session, name))
        for side, name in zip(sides, names, strict=True)
    ]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
