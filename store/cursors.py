"""The cache of how far each source was read. Its contents mean something to ingest alone."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import NamedTuple

SCHEMA = """
CREATE TABLE cursors (key BLOB PRIMARY KEY, agent TEXT, session_id TEXT, stamp TEXT, state BLOB);
CREATE INDEX cursors_by_session ON cursors (agent, session_id, key, stamp);
CREATE TABLE discoveries (agent TEXT, key BLOB, version TEXT, value BLOB, PRIMARY KEY (agent, key));
"""


class CursorRow(NamedTuple):
    key: bytes
    agent: str
    session_id: str
    stamp: str
    state: bytes


class Cursors:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def stamps(self, agent: str) -> dict[bytes, str]:
        query = "SELECT key, stamp FROM cursors WHERE agent = ?"
        return dict(self._connection.execute(query, [agent]))

    def state(self, key: bytes) -> bytes | None:
        row = self._connection.execute("SELECT state FROM cursors WHERE key = ?", [key]).fetchone()
        return row[0] if row else None

    def save(self, rows: Iterable[CursorRow]) -> None:
        self._connection.executemany("REPLACE INTO cursors VALUES (?, ?, ?, ?, ?)", rows)

    def expire(self, agent: str, session_id: str) -> None:
        """The archived session changed, so the next capture must look at its sources again."""
        query = "UPDATE cursors SET stamp = '' WHERE agent = ? AND session_id = ?"
        self._connection.execute(query, [agent, session_id])

    def discoveries(self, agent: str) -> dict[bytes, tuple[str, bytes]]:
        query = "SELECT key, version, value FROM discoveries WHERE agent = ?"
        return {row[0]: row[1:] for row in self._connection.execute(query, [agent])}

    def save_discoveries(self, agent: str, learned: Mapping[bytes, tuple[str, bytes]]) -> None:
        rows = ((agent, key, *found) for key, found in learned.items())
        self._connection.executemany("REPLACE INTO discoveries VALUES (?, ?, ?, ?)", rows)
