"""Update what Codex keeps about a rollout outside it: its picker's row, its name and offsets."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cly.ingest.agents.codex.toml import parse_toml
from cly.ingest.database import columns
from cly.restore.transplant.agent_settings import Settings, read_settings
from cly.restore.transplant.logs import json_line
from cly.store.system.files import create_private
from cly.store.system.times import now

_BUSY_SECONDS = 10
_PROJECTIONS = ("thread_items", "thread_turns", "thread_history_projection_state")


class Thread(NamedTuple):
    id: str
    path: Path
    directory: str
    title: str
    name: str  # as given with /rename
    branch: str | None
    source: str
    history_mode: str
    provider: str


def read_config(store: Path) -> Settings[dict[str, object]]:
    return read_settings(store / "config.toml", parse_toml, {})


def usable_provider(store: Path, wanted: str) -> str:
    """Return a provider that this store knows.

    The picker lists only the threads of a provider, and an unknown one cannot be resumed.
    """
    config, problem = read_config(store)
    if problem and wanted:  # It may well be defined there; a guess would name another company.
        return wanted
    defined = config.get("model_providers")
    is_defined = isinstance(defined, dict) and wanted in defined
    return wanted if is_defined else str(config.get("model_provider") or "openai")


def list_thread(store: Path, thread: Thread) -> None:
    """Add a thread to Codex's database.

    Codex scans its rollouts only when it makes the database; later ones need their row.
    """
    millis = time.time_ns() // 10**6
    renewed: dict[str, object] = {"rollout_path": str(thread.path), "cwd": thread.directory}
    renewed |= {"archived": 0, "archived_at": None}
    for name in ("updated_at", "recency_at"):
        renewed |= {name: millis // 1000, f"{name}_ms": millis}
    row = renewed | dict.fromkeys(("title", "first_user_message", "preview"), thread.title or "-")
    row |= {"id": thread.id, "created_at": millis // 1000, "created_at_ms": millis}
    row |= {"source": thread.source, "model_provider": thread.provider, "name": thread.name or None}
    row |= {"history_mode": thread.history_mode, "git_branch": thread.branch, "has_user_event": 1}
    row |= {"sandbox_policy": '{"type":"read-only"}', "approval_mode": "on-request"}
    with _database(store, "state") as database:
        if database:
            names = [name for name in columns(database, "threads") if name in row]
            updates = ", ".join(f"{name} = :{name}" for name in names if name in renewed)
            database.execute(
                f"INSERT INTO threads ({', '.join(names)}) VALUES (:{', :'.join(names)})"
                f" ON CONFLICT (id) DO UPDATE SET {updates}",
                row,
            )


def name_thread(store: Path, thread: Thread) -> None:
    path = store / "session_index.jsonl"
    with suppress(FileExistsError):
        create_private(path).close()
    with path.open("a+b") as index:
        index.seek(max(0, index.tell() - 1))
        start = b"" if index.read(1) in (b"", b"\n") else b"\n"
        entry = {"id": thread.id, "thread_name": thread.name, "updated_at": now()}
        index.write(start + json_line(entry))


def forget_offsets(store: Path, threads: Sequence[str]) -> None:
    """Drop the offsets that Codex noted for a file that is gone. It derives them again."""
    with _database(store, "thread_history") as database:
        for table in _PROJECTIONS:
            if database and "thread_id" in columns(database, table):
                rows = [[thread] for thread in threads]
                database.executemany(f"DELETE FROM {table} WHERE thread_id = ?", rows)


@contextmanager
def _database(store: Path, name: str) -> Iterator[sqlite3.Connection | None]:
    """Open Codex's database, if it can be used.

    A damaged or unfamiliar one stops nothing, since a thread resumes by id without it.
    """
    folder = Path(os.environ.get("CODEX_SQLITE_HOME") or store)
    versions = sorted(folder.glob(f"{name}_[0-9]*.sqlite"), key=lambda p: (len(p.name), p.name))
    connection = None
    with suppress(sqlite3.Error):
        connection = sqlite3.connect(versions[-1], _BUSY_SECONDS) if versions else None
    if not connection:
        yield None
        return
    with suppress(sqlite3.Error), closing(connection), connection:
        yield connection
