"""Where in a vault each conversation's note is, or will be."""

import re
from collections import defaultdict

from cly.publish.vault.paths import Survey, folded
from cly.store.errors import ClyError
from cly.store.model import Entry
from cly.store.tree.layout import safe_name

SESSIONS_FOLDER = "2-Areas/memory/sessions"

_STAMPED = re.compile(r"(?:\d{4}-\d\d-\d\d-\d{4}|undated)-(.+)")
_PLAIN_ID = re.compile(r"[A-Za-z0-9_.-]{1,100}")


class Placement:
    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._taken: set[str] = set()
        for path in survey.files(SESSIONS_FOLDER):
            self._taken.add(folded(path))
            if path.lower().endswith(".md"):
                for ending in _endings(path.rpartition("/")[2][:-3]):
                    self._by_ending[ending].append(path)

    def place(self, entry: Entry) -> tuple[str, bool]:
        """The note's path, and whether it is there already. Call once for each entry."""
        plain, safe = _names(entry)
        matches = sorted({*self._by_ending.get(plain, ()), *self._by_ending.get(safe, ())})
        if len(matches) > 1:
            raise ClyError(
                f"Several notes match the session: {', '.join(matches)}.",
                hint="Keep one of them, then run the command again.",
                code="note-conflict",
            )
        path = matches[0] if matches else _destination(entry, plain)
        if not matches and folded(path) in self._taken:  # Two ids that differ only in case.
            path = _destination(entry, safe)
        self._taken.add(folded(path))
        return path, self._survey.exists(path)


def _names(entry: Entry) -> tuple[str, str]:
    """AGENT-ID as it is written, and with the hash that `safe_name` adds to an unsafe name."""
    agent, native = safe_name(entry.session.agent), entry.session.session_id
    side = f"~{entry.variant}" if entry.variant else ""
    plain = native if _PLAIN_ID.fullmatch(native) else safe_name(native)
    return f"{agent}-{plain}{side}", f"{agent}-{safe_name(native + '/')}{side}"


def _destination(entry: Entry, name: str) -> str:
    started = entry.session.started or ""
    is_dated = re.match(r"\d{4}-\d\d-\d\dT\d\d:\d\d", started)
    month = started[:7] if is_dated else "undated"
    stamp = f"{started[:10]}-{started[11:13]}{started[14:16]}" if is_dated else "undated"
    return f"{SESSIONS_FOLDER}/{safe_name(entry.session.agent)}/{month}/{stamp}-{name}.md"


def _endings(stem: str) -> list[str]:
    """What may be AGENT-ID in a file name, also in one that the user gave a title in front."""
    if stamped := _STAMPED.fullmatch(stem):
        return [stamped[1]]
    return [stem[gap.end() :] for gap in re.finditer("^|[- _]", stem)]
