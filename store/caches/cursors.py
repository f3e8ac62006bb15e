"""Cache how far each source was read. The contents mean something to ingest alone."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

SCHEMA = """
CREATE TABLE cursors (key BLOB PRIMARY KEY, agent TEXT, session_id TEXT, stamp TEXT);
CREATE INDEX cursors_by_session ON cursors (agent, session_id, key, stamp);
CREATE INDEX cursors_expired ON cursors (agent, stamp, key) WHERE stamp = '';
CREATE TABLE cursor_pieces (key BLOB, number INTEGER, piece BLOB, PRIMARY KEY (key, number));
CREATE TABLE discoveries (agent TEXT, key BLOB, version TEXT, value BLOB, PRIMARY KEY (agent, key));
"""
_KEYS_AT_ONCE = 500
_PIECE_BYTES = 4096
_CUT_BEFORE = b"\x9d"  # Any rare byte would do.


def cursor_key(agent: str, session_id: str, path: str) -> bytes:
    return os.fsencode(f"{agent}\0{session_id}\0{path}")


class Discovery(NamedTuple):
    """This says what looking at a store found out.

    It holds for as long as `version` is the same.
    """

    version: str
    value: bytes


class CursorRow(NamedTuple):
    key: bytes
    agent: str
    session_id: str
    stamp: str
    state: bytes


class Cursors:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def stamps(self, keys: Sequence[bytes]) -> dict[bytes, str]:
        found: dict[bytes, str] = {}
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            some = keys[start : start + _KEYS_AT_ONCE]
            query = f"SELECT key, stamp FROM cursors WHERE key IN ({','.join('?' * len(some))})"
            found.update(self._connection.execute(query, some))
        return found

    def state(self, key: bytes) -> bytes:
        query = "SELECT piece FROM cursor_pieces WHERE key = ? ORDER BY number"
        return b"".join(piece for (piece,) in self._connection.execute(query, [key]))

    def save(self, rows: Iterable[CursorRow]) -> None:
        """Store cursors. A state grows with its session, so only its changed pieces are written."""
        run = self._connection.execute
        put = """INSERT INTO cursor_pieces VALUES (?, ?, ?)
            ON CONFLICT (key, number) DO UPDATE SET piece = excluded.piece
            WHERE piece != excluded.piece"""
        for row in rows:
            run("REPLACE INTO cursors VALUES (?, ?, ?, ?)", row[:4])
            pieces = [(row.key, *numbered) for numbered in enumerate(_pieces(row.state))]
            self._connection.executemany(put, pieces)
            run("DELETE FROM cursor_pieces WHERE key = ? AND number >= ?", [row.key, len(pieces)])

    def expire(self, agent: str, session_id: str) -> None:
        """Make the next capture look at a session's sources again, as the archived copy changed."""
        query = "UPDATE cursors SET stamp = '' WHERE agent = ? AND session_id = ?"
        self._connection.execute(query, [agent, session_id])

    def expired_paths(self, agent: str) -> list[str]:
        query = "SELECT key FROM cursors WHERE agent = ? AND stamp = ''"
        keys = self._connection.execute(query, [agent])
        return [os.fsdecode(key.rpartition(b"\0")[2]) for (key,) in keys]

    def discovery(self, agent: str, key: bytes) -> Discovery | None:
        query = "SELECT version, value FROM discoveries WHERE agent = ? AND key = ?"
        row = self._connection.execute(query, [agent, key]).fetchone()
        return Discovery(*row) if row else None

    def save_discoveries(self, agent: str, learned: Mapping[bytes, Discovery]) -> None:
        rows = ((agent, key, *found) for key, found in learned.items())
        self._connection.executemany("REPLACE INTO discoveries VALUES (?, ?, ?, ?)", rows)


def _pieces(state: bytes) -> Iterator[bytes]:
    """Cut by content, so that bytes which are put in early leave the later pieces as they were."""
    start = 0
    while start < len(state):
        found = state.find(_CUT_BEFORE, start + _PIECE_BYTES, start + 8 * _PIECE_BYTES)
        end = found if found >= 0 else start + 8 * _PIECE_BYTES
        yield state[start:end]
        start = end
