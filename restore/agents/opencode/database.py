"""Add a session's rows to OpenCode's database, and to none of its other tables."""

import base64
import json
import os
import sqlite3
import subprocess
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

from cly.ingest.database import columns, snapshot
from cly.restore.agents.opencode.migration import in_version_2
from cly.restore.agents.opencode.rows import Row, Value, json_object, times_of
from cly.restore.transplant.transplant import Diverged
from cly.store.errors import ClyError

_BUSY_SECONDS = 30
_START_SECONDS = 120
_NO_REPOSITORY = "global"
# These refer to things that only the origin has: its share link, snapshots and workspaces.
_DROPPED: tuple[str, ...] = (
    "workspace_id",
    "share_url",
    "revert",
    "time_archived",
    "time_compacting",
)
# With these, OpenCode 2 would go on with an interrupted turn before anyone has opened the session.
_DROPPED += ("time_busy", "time_suspended", "resume_attempts")
_NEXT_SEQ = "SELECT ifnull(max(seq), -1) + 1 FROM session_message WHERE session_id = ?"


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


def has_forgotten(database: Path, session: str) -> bool:
    """Return whether OpenCode 2 has deleted a session, which leaves its older rows behind."""
    with snapshot(str(database)) as connection:
        query = "SELECT 1 FROM session_v2 WHERE id = ?"
        return _is_migrated(connection) and not connection.execute(query, [session]).fetchone()


def _is_migrated(connection: sqlite3.Connection) -> bool:
    """Return whether the database is one of OpenCode 2, with nothing left to migrate."""
    if not columns(connection, "session_v2"):
        return False
    if not (columns(connection, "session") and columns(connection, "kv")):
        return True
    state = connection.execute("SELECT value FROM kv WHERE key = 'migration.v1-v2'").fetchone()
    is_done = bool(state) and json_object(state[0]).get("phase") == "completed"
    return is_done or not connection.execute("SELECT 1 FROM session").fetchone()


class Database:
    """This writes in one transaction, which commits only if the block ends without an error."""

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
        own_table = "session_v2" if self._columns_of("session_v2") else "session"
        if own_table == "session_v2":
            rows = in_version_2(rows)
            if not _is_migrated(self._connection):
                raise self._unready("is still being migrated", "Start `opencode` and let it finish")
        known = self._one(f"SELECT ifnull(parent_id, '') FROM {own_table} WHERE id = ?", session)
        if family and known is not None and known not in family:
            raise Diverged(self._path)
        message, is_described = None, False
        for table, values in rows:
            if table == own_table:
                own = _session_row(values, project, is_foreign) | {"id": session}
                own["parent_id"] = own.get("parent_id") if family else None
                self._put_session(table, own)
                is_described = True
            elif table == "session_v2":
                raise self._unready("is from before OpenCode 2", "Upgrade OpenCode and start it")
            elif table.endswith("part") and (not message or values.get("message_id") != message):
                raise self._unfit("a part does not follow its message")
            elif table == "blob":
                self._put_blob(values)
            elif table != "session_inbox":  # OpenCode would send a waiting prompt at once.
                self._put_child(table, times_of(values) | values | {"session_id": session})
                message = values.get("id") if table.endswith("message") else message
        if not is_described:
            raise self._unfit(f"session {session} has no row of its own")
        if own_table == "session_v2":
            # OpenCode numbers the session's next message from this row.
            self._connection.execute(
                f"INSERT INTO event_sequence (aggregate_id, seq) VALUES (?, ({_NEXT_SEQ}) - 1)"
                " ON CONFLICT (aggregate_id) DO UPDATE SET seq = max(seq, excluded.seq)",
                [session, session],
            )

    def _unready(self, state: str, remedy: str) -> ClyError:
        message = f"{self._path} {state}, so it cannot take this session."
        return ClyError(
            message, hint=f"{remedy}, then run the command again.", code="agent-unready"
        )

    def _put_session(self, table: str, values: dict[str, Value]) -> None:
        update = f"UPDATE {table} SET time_updated = ? WHERE id = ?"
        if not self._connection.execute(update, [values["time_updated"], values["id"]]).rowcount:
            self._insert(table, values)

    def _put_blob(self, values: dict[str, Value]) -> None:
        """Add an attachment if it has its hash, under which any session may ask for it."""
        with suppress(ValueError):
            text = values.get("text")
            data = (
                text.encode()
                if isinstance(text, str)
                else base64.b64decode(str(values.get("base64")))
            )
            if sha256(data).hexdigest() == values.get("hash") and self._columns_of("blob"):
                self._insert("blob", values | {"data": data}, "OR IGNORE")

    def _put_child(self, table: str, values: dict[str, Value]) -> None:
        if table == "todo":
            self._insert(table, values, "OR REPLACE")
            return
        if table in ("session_part", "blob_ref") and self._columns_of(table):
            has_blob = "SELECT 1 FROM blob WHERE hash = ?"
            if table == "session_part" or self._one(has_blob, values.get("hash")):
                self._insert(table, values, "OR IGNORE")
            return
        if not isinstance(values.get("id"), str) or not self._columns_of(table):
            raise self._unfit(f"a row does not fit the table {table}")
        owner = self._one(f"SELECT session_id FROM {table} WHERE id = ?", values["id"])
        if owner is None:
            if table == "session_message" and isinstance(seq := values.get("seq"), int):
                # This copy may have rows of its own, such as a change of model.
                values["seq"] = max(seq, int(self._one(_NEXT_SEQ, values["session_id"]) or 0))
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
    older = json_object(values.get("data"))
    row: dict[str, Value] = {"parent_id": str(older.get("parentID") or "") or None}
    row |= {name: str(older.get(name) or "restored") for name in ("slug", "title", "version")}
    row |= times_of(values) | {name: values[name] for name in values if name not in _DROPPED}
    if is_foreign:
        row["permission"] = _only_denials(values.get("permission"))
    # The picker lists only what was active lately.
    row |= {"project_id": project.id, "time_updated": time.time_ns() // 10**6}
    return row | {"directory": project.directory, "path": project.path}


def _only_denials(text: Value) -> str | None:
    """Keep only the rules that deny, since a session's own count above the user's settings."""
    rules = json_object(f'{{"rules": {text!s}}}').get("rules")
    if not isinstance(rules, list):
        return None
    rules = [rule for rule in rules if isinstance(rule, dict)]
    return json.dumps([rule for rule in rules if rule.get("effect", rule.get("action")) == "deny"])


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
            if columns(connection, "worktree"):  # In OpenCode 2, each folder has a project.
                top = top or here
                projects += connection.execute("SELECT project_id, directory, '' FROM worktree")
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
    # Each version refuses the other's flag. Without it, 1 loads plug-ins and 2 leaves a service.
    for flag in ("--pure", "--standalone"):
        with suppress(subprocess.TimeoutExpired):
            done = subprocess.run(
                [program, "session", "list", flag, "--max-count", "1"],
                cwd=directory,
                env=env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_START_SECONDS,
            )
            if done.returncode:
                continue
        return
