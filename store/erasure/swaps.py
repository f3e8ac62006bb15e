"""Decide what a redaction puts in the place of a session, a review or a label."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from msgspec.structs import asdict, replace

from cly.store.erasure.hindsight import Hindsight
from cly.store.erasure.states import Scrubber, States
from cly.store.errors import LibraryDamaged
from cly.store.git.objects import BLOB, EMPTY_TREE, Writable, look_up
from cly.store.model import Entry, Session
from cly.store.tree.comparison import reads_better
from cly.store.tree.folders import key_of
from cly.store.tree.labels import decode_label
from cly.store.tree.layout import NATIVE
from cly.store.tree.markers import read_redaction
from cly.store.tree.readme import in_format_of
from cly.store.tree.sessions import native_trees, read_session, write_session


def scrubbed_label(scrubber: Scrubber, data: bytes) -> bytes:
    """Return a label's file with the rules applied to its text, or to all of a malformed one."""
    label = decode_label(data)
    if not label or label.encode() != data:
        return scrubber.review("label.json", data)
    return replace(label, text=scrubber.review("label.txt", label.text.encode()).decode()).encode()


class ByRules:
    """This redaction applies this machine's rules, and notes what each object became."""

    def __init__(self, objects: Writable, scrubber: Scrubber, newest: str = EMPTY_TREE) -> None:
        """Prepare to redact.

        What is redacted in the root `newest` also goes from earlier states.
        """
        self._objects, self._scrubber = objects, scrubber
        self._scrub = States(objects, Hindsight(objects, scrubber, newest)).scrub
        self._states: dict[str, dict[str, str]] = {}
        self.reviews: dict[str, str] = {}
        self._labels: dict[str, str] = {}
        # By key, the last changed state of each session, if a well-formed one changed.
        self.changed: dict[str, Entry | None] = {}

    def session(self, folder: str, tree: str) -> str:
        key = key_of(folder)
        states = self._states.setdefault(key, {})
        if tree not in states:
            states[tree], entry = self._scrub(folder, tree)
            if states[tree] != tree:
                self.changed[key] = entry or self.changed.get(key)
        return states[tree]

    def review(self, name: str, blob: str) -> str:
        if blob not in self.reviews:
            text = self._objects.read(blob)
            clean = self._scrubber.review(name, text)
            self.reviews[blob] = blob if clean == text else self._objects.add(BLOB, clean)
        return self.reviews[blob]

    def label(self, key: str, blob: str) -> str:
        if blob not in self._labels:
            data = self._objects.read(blob)
            clean = scrubbed_label(self._scrubber, data)
            self._labels[blob] = blob if clean == data else self._objects.add(BLOB, clean)
        if self._labels[blob] != blob:
            self.changed.setdefault(key, None)
        return self._labels[blob]

    def outcome(self) -> dict[str, str]:
        """Return what each object became, with the clean states of each changed session too.

        No device then judges those states again.
        """
        swaps = {old: new for old, new in (self.reviews | self._labels).items() if old != new}
        for key in self.changed:
            swaps |= self._states.get(key, {})
        return swaps


class ByRecord:
    """This repeats the redactions of other devices.

    A state that they never saw goes by our own rules, and by the markers in their root `redacted`.
    """

    def __init__(
        self,
        objects: Writable,
        recorded: Mapping[str, str],
        new: Iterable[str],
        scrubber: Scrubber,
        redacted: str,
    ) -> None:
        """Prepare to repeat the redactions that `new` names.

        `recorded` has the blob of every redaction by name.
        """
        redactions = {name: read_redaction(objects, recorded[name]) for name in sorted(recorded)}
        self._objects, self._rules = objects, ByRules(objects, scrubber, redacted)
        self._sessions = {key for name in new for key in redactions[name].sessions}
        self._seen = {
            oid for name in new for two in redactions[name].objects.items() for oid in two
        }
        self._swaps = {
            old: swapped
            for redaction in redactions.values()
            for old, swapped in redaction.objects.items()
            if old != swapped
        }

    def session(self, folder: str, tree: str) -> str:
        if key_of(folder) not in self._sessions:
            return tree
        recorded = self._recorded(tree)
        if recorded and (recorded != tree or tree in self._seen):
            return recorded
        return self._rules.session(folder, self._like_a_recorded_state(tree))

    def label(self, key: str, blob: str) -> str:
        return self._recorded(blob) or self._rules.label(key, blob)

    def review(self, name: str, blob: str) -> str:
        return self._recorded(blob) or self._rules.review(name, blob)

    def _like_a_recorded_state(self, tree: str) -> str:
        """Repeat what was done to a state with the same content, if there is one.

        An upgrade, a project that was worked out later or a better reader makes a new state of
        the same records. This machine may lack the rule that finds the secret in them.
        """
        objects = self._objects
        with suppress(LibraryDamaged):
            own = read_session(objects, tree)
            twins = self._by_records.get(_records(objects, own), [])
            same = [t for t in twins if _reading(t) == _reading(own)]
            earlier = [t for t in twins if reads_better(own.session, t.session)]
            twin = next(iter(same or earlier), None)
            if twin and (swapped := self._recorded(twin.tree)):
                new = read_session(objects, swapped)
                # With the earlier reading, the next capture derives the prose from clean records.
                session = _changed_alike(own.session if same else twin.session, twin, new)
                clean = write_session(objects, session, new.revision, native_trees(objects, new))
                return in_format_of(objects, tree, clean.tree)
        return tree

    @cached_property
    def _by_records(self) -> dict[object, list[Entry]]:
        found: dict[object, list[Entry]] = {}
        for oid in sorted(self._swaps.keys() & self._seen):
            with suppress(LibraryDamaged, ValueError):  # This machine never had that state.
                entry = read_session(self._objects, oid)
                found.setdefault(_records(self._objects, entry), []).append(entry)
        return found

    def _recorded(self, oid: str) -> str | None:
        """Follow an id through every redaction in turn. None means that the result is gone."""
        passed = set()
        while oid in self._swaps and oid not in passed:
            passed.add(oid)
            oid = self._swaps[oid]
        try:
            if passed:
                self._objects.read(oid)
        except (LibraryDamaged, ValueError):
            return None
        return oid


def _records(objects: Writable, entry: Entry) -> object:
    return entry.name, look_up(objects, entry.tree, NATIVE)


def _reading(entry: Entry) -> tuple[str, str]:
    return entry.session.title, entry.revision


def _changed_alike(session: Session, old: Entry, new: Entry) -> Session:
    """Return the session with each fact that differs between two states as the new one has it."""
    was, now = asdict(old.session), asdict(new.session)
    changes = {name: value for name, value in now.items() if value != was[name]}
    for source, derived in (("directory", "project"), ("branch", "branches")):
        changes |= {derived: now[derived]} if source in changes else {}
    return replace(session, **changes)
