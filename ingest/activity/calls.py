"""List tool calls by time from the index, and open them from their pages."""

from functools import lru_cache
from typing import Literal

from msgspec import Struct

from cly.ingest.activity import native
from cly.ingest.activity.extractor import Call, Result
from cly.ingest.activity.index import Activity
from cly.ingest.activity.wording import display, without_terminal_codes
from cly.store.errors import ClyError
from cly.store.model import Entry

_JOINED = "sessions JOIN files ON session = sessions.id JOIN calls ON calls.file = files.id"
_COLUMNS = """key, time, calls.name, summary, failed, subagent, overflow, part, files.name,
    calls.file, calls.page, step, result_page, result_step,
    EXISTS (SELECT 1 FROM edits
        WHERE (edits.file, edits.page, edits.step) = (calls.file, calls.page, calls.step))"""


class CallRow(Struct, frozen=True):
    key: str  # names it within its session, for good
    time: str  # empty if the agent recorded none
    name: str
    summary: str
    failed: int
    subagent: str | None
    overflow: str | None
    part: str
    file_name: str
    file: int
    page: int
    step: int
    result_page: int | None
    result_step: int | None
    edits: int = 0  # whether it changes a file


class Mark(Struct, frozen=True):
    """This is a file that the session edited, or a commit that it made."""

    time: str
    kind: Literal["edited", "committed"]
    name: str  # the file's path, or the commit's id


class Opened(Struct, frozen=True):
    input: str
    language: str
    output: str | None  # None if no result was recorded
    is_cut: bool


def describe_call(row: CallRow, opened: Opened) -> dict[str, object]:
    """Return a call as the JSON of `show` and `export` gives it."""
    about = {"name": row.name, "time": row.time or None, "failed": bool(row.failed)}
    return {**about, "input": opened.input, "output": opened.output, "cut": opened.is_cut}


class Calls:
    """This is one indexed session's calls."""

    def __init__(self, activity: Activity, entry: Entry) -> None:
        self._run, self._library, self._entry = activity.connection.execute, activity.library, entry
        self._steps = lru_cache(4)(self._read_steps)

    def between(self, start: str, end: str | None, subagent: str | None = None) -> list[CallRow]:
        """Return the session's or one subagent's calls from `start` and before `end`."""
        whose = "files.name = :name" if subagent else "part = 'main'"
        query = f"""SELECT {_COLUMNS} FROM {_JOINED} WHERE folder = :folder AND {whose}
            AND time >= :start AND time < :end ORDER BY time, calls.file, calls.page, step"""
        values = {"folder": self._entry.folder, "name": subagent, "start": start, "end": end or "~"}
        return [CallRow(*row) for row in self._run(query, values)]

    def every(self) -> list[CallRow]:
        """Return the calls of the session and of its subagents, in their order."""
        return self._where("1")

    def delegations(self) -> list[CallRow]:
        """Return the calls that started or continued a subagent, in their order."""
        return self._where("subagent IS NOT NULL")

    def position(self, row: CallRow) -> int:
        """Return the position of the session's message that a call follows."""
        query = """SELECT max(position) FROM sessions JOIN files ON session = sessions.id
            JOIN messages ON file = files.id WHERE folder = ? AND time <= ?"""
        return self._run(query, [self._entry.folder, row.time or "~"]).fetchone()[0] or 0

    def _where(self, condition: str) -> list[CallRow]:
        query = f"""SELECT {_COLUMNS} FROM {_JOINED} WHERE folder = ? AND {condition}
            ORDER BY time, calls.file, calls.page, step"""
        return [CallRow(*row) for row in self._run(query, [self._entry.folder])]

    def marks(self) -> list[Mark]:
        """Return the edits and commits of the session and its subagents, in their order."""
        own = """file IN (SELECT files.id FROM sessions JOIN files ON session = sessions.id
            WHERE folder = ?1)"""
        query = f"""
            SELECT time, 'edited', path FROM made_edits JOIN calls USING (file, page, step)
                WHERE {own}
            UNION SELECT time, 'edited', path FROM changes WHERE {own} AND step = -1
            UNION SELECT min(coalesce(time, '')), 'committed', substr(sha, 1, 7) FROM commits
                WHERE {own} GROUP BY 3
            ORDER BY 1, 2 DESC"""
        return [Mark(*row) for row in self._run(query, [self._entry.folder])]

    def find(self, key: str) -> CallRow:
        query = f"SELECT {_COLUMNS} FROM {_JOINED} WHERE folder = ? AND key = ?"
        if row := self._run(query, [self._entry.folder, key]).fetchone():
            return CallRow(*row)
        raise ClyError(
            f"{self._entry.name} has no tool call {key!r}.",
            hint="Open the session to see its calls.",
            code="call-not-found",
        )

    def call(self, row: CallRow) -> Call | None:
        """Return the call as the agent made it."""
        step = self._step(row, row.page, row.step)
        return step if isinstance(step, Call) else None

    def open(self, row: CallRow, letters: int) -> Opened:
        """Return a call's input and its output, each cut at so many letters."""
        call = self.call(row)
        text, language = display(call) if call else ("", "")
        result = self._step(row, row.result_page, row.result_step)
        output = without_terminal_codes(result.text) if isinstance(result, Result) else None
        if row.overflow:
            output = self._overflow(row.overflow, letters) or output
        is_cut = max(len(text), len(output or "")) > letters
        return Opened(text[:letters], language, output and output[:letters], is_cut)

    def _step(self, row: CallRow, page: int | None, step: int | None) -> Call | Result | None:
        if page is None or step is None:
            return None
        steps = self._steps(row.file, row.file_name, row.part, page)
        return steps[step] if step < len(steps) else None

    def _read_steps(self, file: int, name: str, part: str, page: int) -> list[Call | Result]:
        row = self._run(
            "SELECT oid FROM pages WHERE file = ? AND page = ?", [file, page]
        ).fetchone()
        agent = self._entry.session.agent
        return native.steps_of(self._library.objects, agent, name, part, row[0]) if row else []

    def _overflow(self, name: str, letters: int) -> str:
        text = ""
        for page in self._library.native(self._entry, name):
            text += without_terminal_codes(page.decode(errors="replace"))
            if len(text) > letters:
                break
        return text
