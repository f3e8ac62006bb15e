"""What a redaction puts in the place of a session or a review."""

from collections.abc import Iterable, Mapping
from typing import Protocol

from cly.store.erasure.states import States
from cly.store.errors import LibraryDamaged
from cly.store.git.objects import BLOB, Writable
from cly.store.model import Entry
from cly.store.tree.folders import key_of
from cly.store.tree.markers import read_redaction


class Scrubber(Protocol):
    """This machine's redaction rules. Each method returns its argument if that is clean."""

    def session(self, objects: Writable, entry: Entry) -> Entry: ...

    def review(self, name: str, text: bytes) -> bytes: ...


class ByRules:
    """Applies the rules, and notes what each object became."""

    def __init__(self, objects: Writable, scrubber: Scrubber) -> None:
        self._objects, self._scrubber = objects, scrubber
        self._scrub = States(objects, scrubber).scrub
        self._states: dict[str, dict[str, str]] = {}
        self.reviews: dict[str, str] = {}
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

    def outcome(self) -> dict[str, str]:
        """Clean states of a changed session are in it too, so that no device judges them again."""
        swaps = {old: new for old, new in self.reviews.items() if old != new}
        for key in self.changed:
            swaps |= self._states[key]
        return swaps


class ByRecord:
    """Repeats other devices' redactions. A state that they never saw goes by this one's rules."""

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
        return self._rules.session(folder, tree)

    def review(self, name: str, blob: str) -> str:
        return self._recorded(blob) or self._rules.review(name, blob)

    def _recorded(self, oid: str) -> str | None:
        """Through every redaction in turn. None where the result was erased since."""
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
