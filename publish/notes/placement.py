"""Find where in a vault each conversation's note is, or will be."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import cached_property

from cly.publish.notes.frontmatter import split_frontmatter
from cly.publish.notes.naming import SESSIONS_FOLDER, Layout
from cly.publish.vault.paths import VaultListing, folded
from cly.publish.vault.vault import Vault
from cly.store.errors import ClyError
from cly.store.model import Entry
from cly.store.system.encoding import decode_text
from cly.store.tree.layout import safe_name

_STAMPED = re.compile(r"(?:\d{4}-\d\d-\d\d-\d{4}|undated)-(.+)")
_PLAIN_ID = re.compile(r"[A-Za-z0-9_.-]{1,100}")


class Placement:
    def __init__(self, vault: Vault, layout: Layout) -> None:
        self._vault, self._layout = vault, layout
        self._listing = listing = VaultListing(vault)
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._taken: set[str] = set()
        # A note from before another folder was chosen stays where it is.
        self._paths = {
            path for top in {SESSIONS_FOLDER, layout.folder} for path in listing.files(top)
        }
        for path in self._paths:
            self._taken.add(folded(path))
            if path.lower().endswith(".md"):
                for ending in _endings(path.rpartition("/")[2][:-3]):
                    self._by_ending[ending].append(path)

    def place(self, entry: Entry, *, was_published: bool) -> tuple[str, bool]:
        """Return the note's path, and whether it is there already. Call once for each entry."""
        plain, safe = _names(entry)
        matches = sorted({*self._by_ending.get(plain, ()), *self._by_ending.get(safe, ())})
        if self._layout.name and not matches:
            matches = self._titled(entry, was_published)
        if len(matches) > 1:
            raise ClyError(
                f"Several notes match the session: {', '.join(matches)}.",
                hint="Keep one of them, then run the command again.",
                code="note-conflict",
            )
        # Titles repeat, and two ids may differ only in case.
        paths = matches or self._layout.paths(entry, plain, safe)
        path = next((p for p in paths if folded(p) not in self._taken), paths[-1])
        self._taken.add(folded(path))
        return path, self._listing.exists(path)

    def _titled(self, entry: Entry, was_published: bool) -> list[str]:
        """Find a note by its frontmatter, since a name made of the title changes with the title."""
        owner = (entry.session.agent, entry.session.session_id, entry.variant)
        likely = [path for path in self._layout.paths(entry, *_names(entry)) if path in self._paths]
        found = [path for path in likely if self._owner(path) == owner]
        return found or (self._by_owner.get(owner, []) if was_published else [])

    @cached_property
    def _by_owner(self) -> dict[tuple[object, ...], list[str]]:
        notes = defaultdict(list)
        for path in sorted(self._paths):
            if path.lower().endswith(".md"):
                notes[self._owner(path)].append(path)
        return notes

    def _owner(self, path: str) -> tuple[object, ...]:
        with suppress(ValueError, ClyError):
            text = decode_text(self._vault.read(path) or b"", guess_for=path)
            values = split_frontmatter(text)[1]
            side = re.search(r"~(\w+)\.md$", path)
            if values.get("type") == "session":
                return values.get("agent"), str(values.get("session_id")), side[1] if side else ""
        return ()


def _names(entry: Entry) -> tuple[str, str]:
    """Return AGENT-ID as it is written, and with the hash that `safe_name` gives unsafe names."""
    agent, native = safe_name(entry.session.agent), entry.session.session_id
    side = f"~{entry.variant}" if entry.variant else ""
    plain = native if _PLAIN_ID.fullmatch(native) else safe_name(native)
    return f"{agent}-{plain}{side}", f"{agent}-{safe_name(native + '/')}{side}"


def _endings(stem: str) -> list[str]:
    """Return what may be AGENT-ID in a file name, also where the user put a title in front."""
    if stamped := _STAMPED.fullmatch(stem):
        return [stamped[1]]
    return [stem[gap.end() :] for gap in re.finditer("^|[- _]", stem)]
