"""Read the prose in the rows of one OpenCode session, from version 1, version 2 or both."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Struct

from cly.ingest.activity.values import dig, word
from cly.ingest.parsing import BaseParser, State, Time, records
from cly.ingest.prose import offered_labels, paragraphs, typed_answer, with_images
from cly.ingest.reader import Complain
from cly.ingest.records import NULL, count_unknown, value_of
from cly.store.model import Message, Role
from cly.store.system.times import stored_time

_BOTH_WRITTEN_MS = 1000
_UNTITLED = ("New session - ", "Child session - ")
_NOT_PROSE = frozenset(
    {
        "agent-switched", "model-switched", "location-switched", "synthetic", "system", "skill",
        "shell", "compaction", "idle", "reasoning", "step-start", "step-finish", "snapshot",
        "patch", "agent", "subtask", "retry",
    }
)  # fmt: skip
_FEEDBACK = (
    "The user rejected permission to use this specific tool call with the following feedback:"
)
_REFUSED_WITHOUT_WORDS = ("Permission denied", "The user ", "This non-interactive run ")
# OpenCode 2 appends each attached text file to the prompt, or a note where it has lost one.
_ATTACHED = re.compile(
    r'(?:\A|\n\n)(?:<file name="[^"\n]*">\n.*?\n</file>(?=\n\n<file name="|\Z)'
    r"|\[Attachment unavailable after migration: [^\n]*\]$)",
    re.DOTALL | re.MULTILINE,
)


class _Times(Struct, gc=False):
    created: Time = None


class _Model(Struct, gc=False):
    id: str | None = None


class _ToolState(Struct, gc=False):
    error: object = None
    input: msgspec.Raw = NULL
    metadata: msgspec.Raw = NULL


class _Part(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    synthetic: bool | None = None
    ignored: bool | None = None
    mime: str | None = None
    tool: str | None = None
    name: str | None = None
    state: _ToolState | None = None


class _Data(_Part, gc=False):
    """This holds the `data` of any row: a part, a message or a session."""

    role: str | None = None
    content: str | list[_Part] | None = None
    files: list[_Part] | None = None
    summary: object = None  # true on a compaction summary; a diff summary on a user's message
    model: _Model | None = None
    model_id: str | None = msgspec.field(default=None, name="modelID")
    parent_id: str | None = msgspec.field(default=None, name="parentID")
    time: _Times | None = None
    title: str | None = None
    directory: str | None = None


class _Row(Struct, gc=False):
    id: str | None = None
    type: str | None = None
    parent_id: str | None = None
    fork_session_id: str | None = None
    title: str | None = None
    directory: str | None = None
    time_created: Time = None
    time_updated: Time = None
    data: _Data | None = None


class _Line(Struct, gc=False):
    table: str
    row: _Row


class _Open(Struct):
    """This is a message whose parts may still follow."""

    id: str | None
    role: Role
    time: Time
    texts: list[str] = []
    images: int = 0
    typed: list[str] = []  # what the person typed into the dialogs of its tool calls
    has_part_rows: bool = False


class OpenCodeState(State):
    open: _Open | None = None
    latest: float = 0  # the last write to a `message` or `part` row
    is_version_2: bool = False
    migrated: set[str] = msgspec.field(default_factory=set)  # the ids of its `message` rows


class OpenCodeParser(BaseParser[OpenCodeState]):
    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        state = self.state
        for line in records(_Line, chunk, complain):
            table, row, data = line.table, line.row, line.row.data or _Data()
            if table in ("message", "part") and isinstance(row.time_updated, float):
                state.latest = max(state.latest, row.time_updated)
            if table == "part":
                self._part(data)
            elif table == "session_part":
                # While an answer streams, these rows stand in for the content of its own row.
                if state.open and not state.open.has_part_rows:
                    state.open.texts, state.open.typed, state.open.has_part_rows = [], [], True
                self._part(data)
            elif table in ("message", "session_message"):
                self._close()
                if table == "message" or not self._is_repeated(row):
                    self._open(row, data)
            elif table in ("session", "session_v2") and not state.is_version_2:
                state.is_version_2 = table == "session_v2"
                self._describe(row, data)

    def finish(self) -> Iterable[Message]:
        self._close()
        return super().finish()

    def _is_repeated(self, row: _Row) -> bool:
        if self.state.is_version_2:
            return row.id in self.state.migrated
        # Some releases of version 1 write both kinds of row for one turn, under different ids.
        created = row.time_created if isinstance(row.time_created, float) else 0
        return 0 < created <= self.state.latest + _BOTH_WRITTEN_MS

    def _describe(self, row: _Row, data: _Data) -> None:
        title = row.title or data.title or ""
        self.facts.title = None if title.startswith(_UNTITLED) else title or None
        self.facts.directory = row.directory or data.directory
        self.facts.subagent_of = row.parent_id or data.parent_id
        self.facts.forked_from = row.fork_session_id
        self.facts.started = stored_time((data.time and data.time.created) or row.time_created)

    def _open(self, row: _Row, data: _Data) -> None:
        """Start a message. A `session_message` holds its parts; those of a `message` follow it."""
        role, time = data.role or row.type, (data.time and data.time.created) or row.time_created
        if self.state.is_version_2 and data.role and row.id:
            self.state.migrated.add(row.id)
        if role == "user":
            self.state.open = _Open(row.id, "user", time or None)
        elif role == "assistant" and data.summary is not True:
            self.facts.model = data.model_id or (data.model and data.model.id) or self.facts.model
            self.state.open = _Open(row.id, "assistant", time or None)
        elif role != "assistant" and role not in _NOT_PROSE:
            count_unknown(self.facts, role or "")
        content = data.text or data.content or []
        if isinstance(content, str) and self.state.is_version_2 and role == "user":
            content = _ATTACHED.sub("", content)
        for part in [_Part("text", content)] if isinstance(content, str) else content:
            self._part(part)
        for file in data.files or ():
            self._part(_Part("file", mime=file.mime))

    def _part(self, part: _Part) -> None:
        if not (message := self.state.open):
            return
        if part.type == "text":
            if part.text and not (part.synthetic or part.ignored):
                message.texts.append(part.text)
        elif part.type == "file":
            message.images += message.role == "user" and (part.mime or "").startswith("image/")
        elif part.type == "tool":
            if part.state and (typed := _typed_into(part.tool or part.name, part.state)):
                message.typed.append(typed)
        elif part.type not in _NOT_PROSE:
            count_unknown(self.facts, part.type or "")

    def _close(self) -> None:
        message, self.state.open = self.state.open, None
        if message:
            text = with_images("\n\n".join(message.texts), message.images)
            self.say(message.id, message.role, message.time, text)
            typed_id = message.id and f"{message.id}/typed"
            self.say(typed_id, "user", message.time, paragraphs(message.typed))


def _typed_into(tool: str | None, state: _ToolState) -> str:
    """Return the words that came with a refusal, or that were typed as an answer to a question."""
    if error := state.error:
        text = word(error) or word(error, "message")
        is_refusal = dig(error, "type") == "permission.rejected"
        if is_refusal and not text.startswith(_REFUSED_WITHOUT_WORDS):
            return text
        before, _, feedback = text.partition(_FEEDBACK)
        return feedback if before in ("", "Error: ") else ""
    if tool != "question":
        return ""
    labels = offered_labels(dig(value_of(state.input), "questions"))
    answers = dig(value_of(state.metadata), "answers")
    return paragraphs(typed_answer(a, labels) for a in answers) if isinstance(answers, list) else ""
