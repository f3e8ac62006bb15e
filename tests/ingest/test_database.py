import sqlite3
from contextlib import closing

import pytest

from cly.ingest.database import snapshot
from cly.store.errors import ClyError


def test_a_write_during_an_unlocked_read_is_not_called_damage(tmp_path):
    path = str(tmp_path / "store.db")
    with closing(sqlite3.connect(path)) as agent:
        agent.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t AS SELECT zeroblob(99999) b")
    with pytest.raises(ClyError) as caught, snapshot(path) as database:
        database.execute("SELECT * FROM sqlite_master").fetchall()
        with closing(sqlite3.connect(path)) as agent:
            agent.executescript("DROP TABLE t; VACUUM")
        database.execute("SELECT b FROM t").fetchall()
    assert caught.value.code == "source-locked"
