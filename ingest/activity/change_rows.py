"""Record in the activity cache the lines that each call added and removed."""

import sqlite3
from array import array
from collections.abc import Iterable

from cly.ingest.activity import paths
from cly.ingest.activity.changes import TELLING_LENGTH, Change, change_by_diff
from cly.ingest.activity.line_keys import length_of
from cly.store.model import Session

# `writers` only says where to look in `changes`, so a row that is out of date does no harm.
SCHEMA = """
CREATE TABLE changes (
    file INTEGER, page INTEGER, step INTEGER, time TEXT, path TEXT, name TEXT, is_whole INTEGER,
    added BLOB, removed BLOB, fragments BLOB);
CREATE INDEX changes_by_page ON changes (file, page, step);
CREATE INDEX changes_by_name ON changes (name, path);
CREATE TABLE writers (
    line INTEGER, file INTEGER, page INTEGER, PRIMARY KEY (line, file, page)) WITHOUT ROWID;
"""


class ChangeRows:
    """This holds the changes in one native file."""

    def __init__(self, connection: sqlite3.Connection, file: int) -> None:
        self._connection, self._file = connection, file

    def add(
        self,
        session: Session,
        place: tuple[int, int],
        time: str | None,
        directory: str | None,
        changes: Iterable[Change],
    ) -> None:
        """Record the changes of the call at a page and step."""
        for change in changes:
            if change.added or change.removed:
                path = change.path and paths.resolved(change.path, directory, session)
                about = [time or session.started or "", path, paths.file_name(path)]
                self._connection.execute(
                    "INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    [self._file, *place, *about, change.is_whole, *_lines(change)],
                )
                self._note_writer(place[0], change)

    def refine(self, page: int, step: int, diff: str) -> None:
        """Put the diff that the agent reports in the place of what its call's arguments told."""
        change = change_by_diff("", diff.split("\n"))
        self._connection.execute(
            """UPDATE changes SET added = ?, removed = ?, fragments = ?,
                is_whole = 0 WHERE file = ? AND page = ? AND step = ?""",
            [*_lines(change), self._file, page, step],
        )
        self._note_writer(page, change)

    def _note_writer(self, page: int, change: Change) -> None:
        telling = [key for key in set(change.added) if length_of(key) >= TELLING_LENGTH]
        self._connection.execute(
            "INSERT OR IGNORE INTO writers SELECT value, ?, ? FROM json_each(?)",
            [self._file, page, str(telling)],
        )


def _lines(change: Change) -> list[bytes]:
    sides = (array("q", side).tobytes() for side in (change.added, change.removed))
    return [*sides, b"\n".join(change.fragments)]
