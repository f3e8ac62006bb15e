"""OpenCode finds a session among the rows of its database."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from hashlib import sha256
from pathlib import Path

import msgspec

from cly.ingest.agents.registry import reader_for
from cly.ingest.records import lines_of
from cly.ingest.scan import Scan
from cly.restore.agents.opencode.database import Database, has_forgotten, project_of
from cly.restore.agents.opencode.rows import Row, Value
from cly.restore.transplant.payload import Payload
from cly.restore.transplant.transplant import Copy, Edit, Job, Transplant

_ROWS = "rows.jsonl"
_CHILD = re.compile(r"subagents/([\w-]{1,100})\.jsonl", re.ASCII)
_REFERENCE = re.compile(r'("(?:parentID|messageID|tail_start_id)": ?")([\w-]+)"')
_TABLES: tuple[str, ...] = ("session", "message", "part", "session_message", "todo")
_TABLES += ("session_v2", "session_part", "session_inbox", "blob", "blob_ref")
_RANDOM_LETTERS = 14  # An id ends in these; what stands before them gives its order.


class _Line(msgspec.Struct):
    table: str
    row: dict[str, msgspec.Raw]


class OpenCodeTransplant(Transplant):
    agent = "opencode"
    transcripts = (_ROWS,)

    def find(self, store: Path, session_id: str, directory: str | None) -> Copy | None:
        reader = reader_for(self.agent)
        for source in reader.discover(store, Scan(self.agent)) if store.exists() else ():
            if source.session_id == session_id:
                if not source.path.endswith(".json") and has_forgotten(
                    Path(source.path), session_id
                ):
                    return None
                rows = reader.files(source, lambda session, name: None)[0].produce
                assert rows
                return Copy(Path(source.path), {_ROWS: partial(_lines, rows)})
        return None

    def new_ids(self, payload: Payload, store: Path) -> dict[str, str]:
        salt = os.urandom(16).hex()
        return {session: _derived_id(session, salt) for session in _sessions_in(payload)}

    def edit(self, job: Job) -> Edit:
        return _RowEdit(job)


class _RowEdit(Edit):
    """This is one SQLite transaction, which takes the place of staged files."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._sessions = _sessions_in(job.payload)
        is_here = job.local and job.local.path.suffix != ".json"
        self.path = job.local.path if job.local and is_here else _database_in(job.store)
        self.left_out = [
            name for name in job.payload.names() if name not in self._sessions.values()
        ]

    def is_empty(self) -> bool:
        return bool(self._job.local) and not self._job.has_more_prose

    def rehearse(self) -> None:
        for session in self._sessions:
            deque(self._rows(session), maxlen=0)

    def apply(self) -> None:
        job = self._job
        project = project_of(self.path, job.directory)
        with Database(self.path, job.payload.unfit) as database:
            family: list[str] = []
            for session in self._sessions:
                own_id = job.ids.get(session, session)
                database.put(own_id, self._rows(session), project, family, job.payload.is_bundled)
                family.append(own_id)

    def _rows(self, session: str) -> Iterator[Row]:
        job = self._job
        for line in lines_of(job.content(self._sessions[session])):
            try:
                decoded = msgspec.json.decode(line, type=_Line)
                values = {name: _value(raw) for name, raw in decoded.row.items()}
            except (ValueError, RecursionError) as error:
                raise job.payload.unfit(f"a row cannot be read ({error})") from None
            if decoded.table not in _TABLES:
                raise job.payload.unfit(f"it has a row for the table {decoded.table!r}")
            if job.ids and decoded.table not in ("session", "session_v2"):
                values = _with_new_ids(values, job.session_id)
            yield Row(decoded.table, values)


def _lines(rows: Callable[[], Iterable[bytes]]) -> Iterator[bytes]:
    return lines_of(rows())


def _sessions_in(payload: Payload) -> dict[str, str]:
    """Return the native file of the session, then that of each descendant."""
    found = (_CHILD.fullmatch(name) for name in payload.names())
    children = {match[1]: match[0] for match in found if match}
    children.pop(payload.session.session_id, None)
    return {payload.session.session_id: _ROWS} | children


def _database_in(store: Path) -> Path:
    named = os.environ.get("OPENCODE_DB", "")
    return store / (named if named not in ("", ":memory:") else "opencode.db")


def _value(raw: msgspec.Raw) -> Value:
    """Return a column as SQLite takes it. JSON keeps its very bytes."""
    data = bytes(raw)
    if data.startswith((b"{", b"[")):
        return data.decode(errors="replace")
    value: Value = msgspec.json.decode(data)
    return value


def _with_new_ids(values: dict[str, Value], salt: str) -> dict[str, Value]:
    """Give messages and parts new ids, which must be unique in the whole database."""
    renamed = dict(values)
    for column in values.keys() & {"id", "message_id"}:
        renamed[column] = _derived_id(str(values[column]), salt)
    if isinstance(data := values.get("data"), str):
        renamed["data"] = _REFERENCE.sub(lambda m: f'{m[1]}{_derived_id(m[2], salt)}"', data)
    return renamed


def _derived_id(old: str, salt: str) -> str:
    order = old[:-_RANDOM_LETTERS] if len(old) >= 2 * _RANDOM_LETTERS else old
    return order + sha256(f"{salt}{old}".encode()).hexdigest()[:_RANDOM_LETTERS]


TRANSPLANT = OpenCodeTransplant()
