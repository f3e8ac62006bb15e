"""Adding a session's rows to OpenCode's database, and to none of its other tables."""

import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple, Self

from cly.ingest.database import columns
from cly.restore.transplant.transplant import Diverged
from cly.store.errors import ClyError

Value = str | float | None

_BUSY_SECONDS = 30
_START_SECONDS = 120
_NO_REPOSITORY = "global"
# These refer to things that only the origin has: its share link, snapshots and workspaces.
_DROPPED = ("workspace_id", "share_url", "revert", "time_archived", "time_compacting")


class Row(NamedTuple):
    table: str
    values: dict[str, Value]


class Project(NamedTuple):
    id: str
    directory: str
    path: str  # of the directory, within the worktree


def project_of(database: Path, directory: str) -> Project:
    """Return OpenCode's project for a directory.

    Only OpenCode can make its database and name a project, so it is run once if need be.
    """
    project = _known_project(database, directory)
    if not project:
        _introduce(database, directory)
        project = _known_project(database, directory)
    if not project:
        raise ClyError(
            f"OpenCode has not registered {directory} in {database}.",
            hint="Start `opencode` there once, then run the command again.",
            code="agent-unready",
        )
    return project


class Database:
    """One transaction. It is committed only if the block ends without an error."""

    def __init__(self, path: Path, unfit: Callable[[str], ClyError]) -> None:
        self._path, self._unfit = path, unfit
        self._connection = sqlite3.connect(path, _BUSY_SECONDS, isolation_level=None)
        self._columns: dict[str, list[str]] = {}

    def __enter__(self) -> Self:
        self._connection.execute("BEGIN IMMEDIATE")
        return self

    def __exit__(self, kind: object, *failure: object) -> None:
        with closing(self._connection):
            if kind is None:
                self._connection.execute("COMMIT")
        if kind is OverflowError:
            raise self._unfit("a row holds a number that is too large") from None

    def put(
        self,
        session: str,
        rows: Iterable[Row],
        project: Project,
        family: Sequence[str],
        is_foreign: bool,
    ) -> None:
        """Write a session. `family` has those that were put before, including its parent."""
        known = self._one("SELECT ifnull(parent_id, '') FROM session WHERE id = ?", session)
        if family and known is not None and known not in family:
            raise Diverged(self._path)
        message, is_described = None, False
        for table, values in rows:
            if table == "session":
                own = _session_row(values, project, is_foreign) | {"id": session}
                own["parent_id"] = own.get("parent_id") if family else None
                self._put_session(own)
                is_described = True
            elif table == "part" and (not message or values.get("message_id") != message):
                raise self._unfit("a part does not follow its message")
            else:
                self._put_child(table, _times(values) | values | {"session_id": session})
                message = values.get("id") if table == "message" else message
        if not is_described:
            raise self._unfit(f"session {session} has no row of its own")

    def _put_session(self, values: dict[str, Value]) -> None:
        update = "UPDATE session SET time_updated = ? WHERE id = ?"
        if not self._connection.execute(update, [values["time_updated"], values["id"]]).rowcount:
            self._insert("session", values)

    def _put_child(self, table: str, values: dict[str, Value]) -> None:
        if table == "todo":
            self._insert(table, values, "OR REPLACE")
            return
        if not isinstance(values.get("id"), str) or not self._columns_of(table):
            raise self._unfit(f"a row does not fit the table {table}")
        owner = self._one(f"SELECT session_id FROM {table} WHERE id = ?", values["id"])
        if owner is None:
            self._insert(table, values)
        elif owner != values["session_id"]:
            raise Diverged(self._path)
        elif "[REDACTED:" not in str(values.get("data")):  # It was unfinished when it came here.
            update = f"UPDATE {table} SET data = :data, time_updated = :time_updated"
            condition = "id = :id AND time_updated < :time_updated"
            self._connection.execute(f"{update} WHERE {condition}", {"data": "{}"} | values)

    def _insert(self, table: str, values: dict[str, Value], conflict: str = "") -> None:
        """Insert a row with only the columns that this version has."""
        names = [name for name in self._columns_of(table) if name in values]
        quoted, marks = ", ".join(f'"{name}"' for name in names), ", ".join("?" * len(names))
        try:
            query = f"INSERT {conflict} INTO {table} ({quoted}) VALUES ({marks})"
            self._connection.execute(query, [values[name] for name in names])
        except sqlite3.IntegrityError as error:
            raise self._unfit(f"a row does not fit the table {table} ({error})") from None

    def _columns_of(self, table: str) -> list[str]:
        if table not in self._columns:
            self._columns[table] = columns(self._connection, table)
        return self._columns[table]

    def _one(self, query: str, key: Value) -> Value:
        row = self._connection.execute(query, [key]).fetchone()
        return row[0] if row else None


def _session_row(values: dict[str, Value], project: Project, is_foreign: bool) -> dict[str, Value]:
    """Build a session's row. One from the older JSON files has its fields in `data`."""
    older = _object(values.get("data"))
    row: dict[str, Value] = {"parent_id": str(older.get("parentID") or "") or None}
    row |= {name: str(older.get(name) or "restored") for name in ("slug", "title", "version")}
    row |= _times(values) | {name: values[name] for name in values if name not in _DROPPED}
    if is_foreign:
        row["permission"] = _only_denials(values.get("permission"))
    # The picker lists only what was active lately.
    row |= {"project_id": project.id, "time_updated": time.time_ns() // 10**6}
    return row | {"directory": project.directory, "path": project.path}


def _times(values: dict[str, Value]) -> dict[str, Value]:
    if "time_created" in values:
        return {"time_updated": values["time_created"]}
    times = _object(values.get("data")).get("time")
    created = times.get("created") if isinstance(times, dict) else None
    return dict.fromkeys(("time_created", "time_updated"), created if type(created) is int else 0)


def _object(text: Value) -> dict[str, object]:
    with suppress(ValueError, RecursionError):
        if isinstance(value := json.loads(str(text)), dict):
            return value
    return {}


def _only_denials(text: Value) -> str | None:
    """Keep only the rules that deny, since a session's own count above the user's settings."""
    rules = _object(f'{{"rules": {text}}}').get("rules")
    if not isinstance(rules, list):
        return None
    return json.dumps([r for r in rules if isinstance(r, dict) and r.get("action") == "deny"])


def _known_project(database: Path, directory: str) -> Project | None:
    if not database.is_file():
        return None
    here = Path(directory)
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), None)
    try:
        with closing(sqlite3.connect(database, _BUSY_SECONDS)) as connection:
            projects = connection.execute(
                "SELECT id, worktree, sandboxes FROM project ORDER BY time_updated DESC"
            ).fetchall()
    except sqlite3.OperationalError:
        return None
    except sqlite3.DatabaseError as error:
        hint = "Repair or move that file, then run the command again."
        raise ClyError(f"{database}: {error}.", hint=hint, code="agent-unready") from None
    for project, worktree, sandboxes in projects:
        is_in_it = top and (
            Path(worktree) == top or json.dumps(str(top), ensure_ascii=False) in sandboxes
        )
        if is_in_it or (not top and project == _NO_REPOSITORY):
            below = here.relative_to(top or here.anchor).as_posix()
            return Project(project, directory, "" if below == "." else below)
    return None


def _introduce(database: Path, directory: str) -> None:
    from cly.restore.agents.profiles import profile_for
    from cly.restore.launch.launcher import find_executable

    profile = profile_for("opencode", str(database.parent))
    env = profile.environment(os.environ) | {"OPENCODE_DB": str(database), "PWD": directory}
    program = find_executable(profile.expand(profile.bin, env), env)
    if not os.path.isdir(directory):
        message = f"OpenCode needs the directory {directory}, which does not exist."
        raise ClyError(message, hint="Choose one with --into.", code="directory-missing")
    database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with suppress(subprocess.TimeoutExpired):
        subprocess.run(
            [program, "session", "list", "--pure", "--max-count", "1"],
            cwd=directory,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_START_SECONDS,
        )
