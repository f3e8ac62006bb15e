"""Decide the paths that a conversation's new note may have."""

import re
import unicodedata
from contextlib import suppress

import msgspec

from cly.publish.vault.paths import DestinationRefused, check_spelling
from cly.store.errors import UsageError
from cly.store.model import Entry
from cly.store.tree.layout import safe_name

SESSIONS_FOLDER = "2-Areas/memory/sessions"

_FIELDS = ("title", "date", "time", "month", "agent", "project", "id")
_FIELD = re.compile(r"\{(\w*)\}")
# What a file system refuses, what breaks a link in Obsidian, and the mark of a session's side.
_UNFIT = re.compile(r'[<>:"/\\|?*#^\[\]~]')
_TITLE_BYTES = 100


class Layout(msgspec.Struct, frozen=True):
    folder: str = SESSIONS_FOLDER
    name: str = ""  # a template; without one, a note is AGENT/MONTH/STAMP-AGENT-ID.md

    def __post_init__(self) -> None:
        if unknown := [field for field in _FIELD.findall(self.name) if field not in _FIELDS]:
            hint = f"Use {', '.join(f'{{{field}}}' for field in _FIELDS)}."
            raise UsageError(f"A note's name has no field {{{unknown[0]}}}.", hint=hint)
        check_spelling(f"{self.folder}/{_FIELD.sub('x', self.name) or 'x'}.md")

    def paths(self, entry: Entry, *ids: str) -> list[str]:
        """Return the best path first. `ids` are spellings of AGENT-ID, for a name that is taken."""
        session = entry.session
        found = re.match(r"((\d{4}-\d\d)-\d\d)T(\d\d):(\d\d)", session.started or "")
        date, month, time = (found[1], found[2], found[3] + found[4]) if found else ("undated",) * 3
        agent = safe_name(session.agent)
        if not self.name:
            stamp = f"{date}-{time}" if found else date
            return [f"{self.folder}/{agent}/{month}/{stamp}-{each}.md" for each in ids]
        values = {"date": date, "month": month, "time": time, "agent": agent}
        values["title"] = _fit(session.title) or "Untitled"
        values["project"] = _fit(session.project.name if session.project else "") or "No project"
        values["id"] = _fit(session.session_id)[:8]
        stem = f"{self.folder}/{_FIELD.sub(lambda field: values[field[1]], self.name)}"
        side = f"~{entry.variant}" if entry.variant else ""
        paths = []
        for path in (f"{stem}{side}.md", f"{stem} ({values['id']}){side}.md"):
            with suppress(DestinationRefused):  # A title such as README makes no note's name.
                check_spelling(path)
                paths.append(path)
        return [*paths, *(f"{stem.rpartition('/')[0]}/{each}.md" for each in ids)]


def _fit(text: str) -> str:
    seen = "".join(c if c.isprintable() else " " for c in unicodedata.normalize("NFC", text))
    words = " ".join(_UNFIT.sub(" ", seen).split())
    return words.encode()[:_TITLE_BYTES].decode(errors="ignore").strip(" .-")
