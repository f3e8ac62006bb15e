"""Find, in the activity index, the edits that may have written some lines of a file."""

from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import IntEnum

import msgspec
from msgspec.structs import replace

from cly.ingest.activity.index import Activity
from cly.ingest.activity.paths import file_name, normal
from cly.store.filters import Filter, place_of
from cly.store.model import Entry
from cly.store.projects.scope import in_folder

_EDITS = """SELECT folder, changes.time, path, added, removed, is_whole, fragments
    FROM changes JOIN files ON files.id = changes.file JOIN sessions ON sessions.id = session
    LEFT JOIN calls USING (file, page, step) WHERE refused IS NOT 1"""
_MOST_WRITERS = 30  # A line that more pages than this hold says nothing about where it came from.
Row = tuple[str, str, str, bytes, bytes, bool, bytes]


class Evidence(IntEnum):
    """A run of lines must share this many telling letters with an edit to count as its work."""

    SAME_FILE = 3
    SAME_NAME = 12  # from a session whose project is not known
    OTHER_FILE = 30
    OTHER_NAME = 80


class Edit(msgspec.Struct, eq=False):
    """This says what one call did to one file."""

    entry: Entry
    time: str
    path: str  # empty for code that a plan proposes
    added: Sequence[int]
    removed: Sequence[int]
    is_whole: bool
    fragments: Sequence[bytes]
    evidence: Evidence


class Edits:
    """This finds, in a filter's sessions, the edits that can have led to a checkout's files."""

    def __init__(self, activity: Activity, top: str, which: Filter, *, plans: bool = False) -> None:
        self.activity, self._which, self._takes_plans = activity, which, plans
        self._here = in_folder(top)
        self._tops = tuple(map(place_of, self._here.directories))
        self._entries: dict[str, Entry | None] = {}

    def of_file(self, places: Collection[str]) -> list[Edit]:
        """Return the edits of a file that has had these paths below the top of the checkout."""
        endings = _endings(places)
        query = f"{_EDITS} AND changes.name IN (SELECT value FROM json_each(?))"
        rows = self._run(query, {file_name(ending) for ending in endings})
        return self._edits([row for row in rows if row[2].lower().endswith(endings)], is_same=True)

    def elsewhere(self, places: Collection[str], keys: Collection[int]) -> list[Edit]:
        """Return the edits of other files that may have added any of these lines."""
        rare = f"""SELECT value FROM json_each(?) WHERE NOT EXISTS
            (SELECT 1 FROM writers WHERE line = value LIMIT 1 OFFSET {_MOST_WRITERS})"""
        pages = f"SELECT file, page FROM writers WHERE line IN ({rare})"
        rows = self._run(f"{_EDITS} AND (changes.file, changes.page) IN ({pages})", keys)
        endings = _endings(places)
        others = [row for row in rows if not row[2].lower().endswith(endings)]
        return self._edits([row for row in others if row[2] or self._takes_plans], is_same=False)

    def entries(self, folders: Iterable[str]) -> dict[str, Entry]:
        """Return the entries in these folders that the filter allows."""
        wanted = set(folders)
        if new := wanted - self._entries.keys():
            self._entries |= dict.fromkeys(new)
            found = self.activity.library.sessions(among(self._which, new))
            self._entries |= {entry.folder: entry for entry in found}
        return {folder: entry for folder in wanted if (entry := self._entries[folder])}

    def is_ours(self, entry: Entry, path: str = "") -> bool | None:
        """Tell whether a session, or its edit of `path`, is in this project; None if unknown."""
        session, project = entry.session, self._here.project
        if path.startswith(self._tops) or (project and project.holds(session)):
            return True
        if session.project:
            return False
        return place_of(session.directory or "").startswith(self._tops) or None

    def _run(self, query: str, values: Iterable[object]) -> Iterator[Row]:
        return self.activity.connection.execute(query, [msgspec.json.encode([*values]).decode()])

    def _edits(self, rows: list[Row], *, is_same: bool) -> list[Edit]:
        entries, found = self.entries(row[0] for row in rows), []
        known, unknown = (
            (Evidence.SAME_FILE, Evidence.SAME_NAME)
            if is_same
            else (Evidence.OTHER_FILE, Evidence.OTHER_NAME)
        )
        for folder, time, path, added, removed, is_whole, fragments in rows:
            entry = entries.get(folder)
            if entry and (is_ours := self.is_ours(entry, path)) is not False:
                lines = (array("q", added), array("q", removed))
                evidence = known if is_ours else unknown
                found.append(Edit(entry, time, path, *lines, is_whole, fragments.split(), evidence))
        return found


def among(which: Filter, folders: Iterable[str]) -> Filter:
    """Narrow a filter to the entries in these folders."""
    kept = set(folders)
    return replace(which, folders=tuple(kept if which.folders is None else kept & {*which.folders}))


def _endings(places: Iterable[str]) -> tuple[str, ...]:
    """Return the path endings by which to look these places up.

    Letter case is ignored, because the index has a Windows path in lower case.
    """
    return tuple(normal(f"/{place}").lower() for place in places)
