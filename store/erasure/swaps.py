"""What a redaction puts in the place of a session, a review or a label."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from msgspec.structs import asdict, replace

from cly.store.erasure.states import Scrubber, States
from cly.store.errors import LibraryDamaged
from cly.store.git.objects import BLOB, Writable, look_up
from cly.store.model import Entry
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
    """A redaction that applies this machine's rules, and notes what each object became."""

    def __init__(self, objects: Writable, scrubber: Scrubber) -> None:
        self._objects, self._scrubber = objects, scrubber
        self._scrub = States(objects, scrubber).scrub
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
    """Other devices' redactions, repeated. A state that they never saw goes by our own rules."""

    def __init__(
        self, objects: Writable, recorded: Mapping[str, str], new: Iterable[str], scrubber: Scrubber
    ) -> None:
        """`recorded` has the blob of every redaction by name; `new` names those to repeat."""
        redactions = {name: read_redaction(objects, recorded[name]) for name in sorted(recorded)}
        self._objects, self._rules = objects, ByRules(objects, scrubber)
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
        """Repeat what was done to a state with the same title, prose and files, if there is one.

        An upgrade, or a project that was worked out later, makes a new state of the same text.
        This machine may lack the rule that finds the secret in it.
        """
        objects = self._objects
        with suppress(LibraryDamaged):
            twin = self._by_content.get(_content(objects, tree))
            if twin and (swapped := self._recorded(twin)):
                own, old, new = (read_session(objects, each) for each in (tree, twin, swapped))
                was, now = asdict(old.session), asdict(new.session)
                changes = {name: value for name, value in now.items() if value != was[name]}
                for source, derived in (("directory", "project"), ("branch", "branches")):
                    changes |= {derived: now[derived]} if source in changes else {}
                session = replace(own.session, **changes)
                clean = write_session(objects, session, new.revision, native_trees(objects, new))
                return in_format_of(objects, tree, clean.tree)
        return tree

    @cached_property
    def _by_content(self) -> dict[tuple[object, ...], str]:
        found = {}
        for oid in sorted(self._swaps.keys() & self._seen):
            with suppress(LibraryDamaged, ValueError):  # This machine never had that state.
                found[_content(self._objects, oid)] = oid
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


def _content(objects: Writable, tree: str) -> tuple[object, ...]:
    entry = read_session(objects, tree)
    return entry.name, entry.session.title, entry.revision, look_up(objects, tree, NATIVE)
