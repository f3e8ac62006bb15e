"""Index many new sessions on every core: each worker fills a small database to be copied in."""

import math
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from cly.ingest.activity.indexer import Indexer, weight
from cly.ingest.activity.rows import PAGED_TABLES, SCHEMA
from cly.store.caches.connection import open_cache, writing
from cly.store.git.database import Database
from cly.store.model import Entry
from cly.store.system import pool

_BYTES_PER_WORKER = 8_000_000
_BYTES_PER_SHARD = 8_000_000
_LARGEST_SESSION = 300_000_000  # A shard is held in memory whole.


def index_in_parallel(
    connection: sqlite3.Connection, git_folder: Path, entries: Sequence[Entry]
) -> Iterator[int]:
    """Yield the weight of each shard that is done. Leaves out whatever would not gain by it."""
    entries = [entry for entry in entries if weight(entry) <= _LARGEST_SESSION]
    workers = min(pool.cores(), len(entries), sum(map(weight, entries)) // _BYTES_PER_WORKER)
    if workers < 2:
        return
    connection.execute("ATTACH ':memory:' AS shard")
    try:
        work, groups = partial(_build, git_folder), pool.grouped(entries, weight, _BYTES_PER_SHARD)
        with closing(pool.in_processes(work, groups, workers)) as shards:
            for group, image in shards:
                connection.deserialize(image, name="shard")
                _copy_in(connection)
                yield sum(map(weight, group))
    finally:
        connection.execute("DETACH shard")


def _build(git_folder: Path, entries: list[Entry]) -> bytes:
    with closing(open_cache(None, SCHEMA)) as shard, closing(Database(git_folder)) as objects:
        with writing(shard):
            indexer = Indexer(shard, objects)
            for entry in entries:
                indexer.advance(entry, math.inf)
        return shard.serialize()


def _copy_in(connection: sqlite3.Connection) -> None:
    """Copy the attached shard into the index. Its sessions and files get the next free numbers."""
    run = connection.execute
    with writing(connection):
        if run("SELECT 1 FROM shard.sessions JOIN main.sessions USING (folder)").fetchone():
            return  # Another process is at the same work.
        run("DELETE FROM main.meta")
        session, file = (
            run(f"SELECT coalesce(max(id), 0) FROM main.{table}").fetchone()[0]
            for table in ("sessions", "files")
        )
        shifts = {"sessions": {"id": session}, "files": {"id": file, "session": session}}
        shifts |= {table: {"file": file} for table in (*PAGED_TABLES, "writers")}
        for table, shift in shifts.items():
            names = [name for _, name, *_ in run(f"PRAGMA main.table_info({table})")]
            values = (f"{name} + {shift[name]}" if name in shift else name for name in names)
            run(f"INSERT OR IGNORE INTO main.{table} SELECT {', '.join(values)} FROM shard.{table}")
