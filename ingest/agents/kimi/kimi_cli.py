"""Read the two logs of kimi-cli, the Python predecessor of Kimi Code: its wire and its context."""

from msgspec import Raw, Struct, field

from cly.ingest.activity.values import dig
from cly.ingest.dialogs import typed_answers, words_after
from cly.ingest.parsing import BaseParser, Content, State, Time, digest, is_wrapped, records, texts
from cly.ingest.prose import offered_labels, with_images
from cly.ingest.reader import Complain
from cly.ingest.records import NULL, count_unknown, text_of, value_of

INJECTED_TAGS = ("system", "system-reminder", "notification")

_LOCAL_COMMANDS = frozenset(
    {
        "/add-dir", "/afk", "/clear", "/compact", "/export", "/import", "/plan", "/reset", "/yolo",
    }
)  # fmt: skip
_OTHER_EVENTS = (
    "Approval", "Btw", "Compaction", "ContentPart", "Hook", "MCP", "Notification", "Question",
    "StatusUpdate", "SubagentEvent", "ToolCall", "ToolResult",
)  # fmt: skip
_PLAN_FEEDBACK = r"User wants to revise the plan\.[^\n]*\n\nUser feedback: "
_IMPORT_MARK = "[Imported context from "
_SUMMARY_MARK = "<system>Previous context has been compacted."


class _Payload(Struct, gc=False):
    type: object = None
    text: object = None
    user_input: Content = None
    response: object = None
    feedback: object = None
    content: object = None
    tool_call_id: object = None
    questions: Raw = NULL
    return_value: Raw = NULL


class _Envelope(Struct, gc=False):
    type: str = ""
    payload: _Payload | None = None


class _WireLine(Struct, gc=False):
    type: str = ""
    timestamp: Time = None
    message: _Envelope | None = None


class _ContextLine(Struct, gc=False):
    role: str = ""
    content: Content = None


class _State(State):
    in_command: bool = False  # text is the answer of a local command, not the model's
    context: str = ""
    restating: bool = False  # a context starts with what was kept of the one before
    digests: set[int] = field(default_factory=set)
    questions: dict[str, list[str]] = field(default_factory=dict)  # the choices, by call


class KimiCliParser(BaseParser[_State]):
    def __init__(self, checkpoint: bytes | None) -> None:
        super().__init__(_State, checkpoint)

    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        if name == "wire.jsonl":
            for line in records(_WireLine, chunk, complain):
                if line.message:
                    self._event(
                        line.message.type, line.message.payload or _Payload(), line.timestamp
                    )
                elif line.type != "metadata":
                    count_unknown(self.facts, line.type)
            return
        if name != self.state.context:
            self.state.restating, self.state.context = bool(self.state.context), name
        for entry in records(_ContextLine, chunk, complain):
            self._entry(entry)

    def reply(self, identity: str | None, time: Time, fragment: str) -> None:
        """Take a piece of a streamed reply."""
        if self.state.held:
            self.extend(fragment)
        else:
            self.hold(identity, "assistant", time, fragment)

    def _event(self, kind: str, payload: _Payload, time: Time) -> None:
        if kind in ("TurnBegin", "SteerInput"):
            self.release()
            typed = _typed(payload.user_input)
            self.state.in_command = typed.partition(" ")[0] in _LOCAL_COMMANDS
            if not self.state.in_command and not typed.startswith(_IMPORT_MARK):
                self.say(None, "user", time, typed)
        elif payload.response == "reject" and isinstance(payload.feedback, str):
            self.say(None, "user", time, payload.feedback)
        elif kind in ("StepBegin", "StepRetry", "StepInterrupted", "TurnEnd"):
            self.release()
        elif payload.type == "text" and isinstance(payload.text, str) and not self.state.in_command:
            self.reply(None, time, payload.text)
        elif kind in ("PlanDisplay", "BtwEnd"):
            self.say(None, "assistant", time, text_of(payload.content or payload.response))
        elif kind == "QuestionRequest":
            labels = offered_labels(value_of(payload.questions))
            self.state.questions[str(payload.tool_call_id)] = labels
        elif kind == "ToolResult" and str(payload.tool_call_id) in self.state.questions:
            output = dig(value_of(payload.return_value), "output")
            answers = typed_answers(output, self.state.questions.pop(str(payload.tool_call_id)))
            self.say(None, "user", time, answers or words_after(output, _PLAN_FEEDBACK))
        elif not kind.startswith(_OTHER_EVENTS):
            count_unknown(self.facts, kind)

    def _entry(self, entry: _ContextLine) -> None:
        if entry.role not in ("user", "assistant"):
            if entry.role not in ("tool", "system") and not entry.role.startswith("_"):
                count_unknown(self.facts, entry.role)
            return
        is_user = entry.role == "user"
        text = _typed(entry.content) if is_user else "".join(texts(entry.content))
        mark = digest(entry.role, text)
        if text and not (self.state.restating and mark in self.state.digests):
            self.state.restating = False
            self.state.digests.add(mark)
            self.say(None, "user" if is_user else "assistant", None, text)


def _typed(content: Content) -> str:
    found = texts(content)
    if found and found[0].startswith(_SUMMARY_MARK):
        return ""
    typed = "\n".join([text for text in found if not is_wrapped(text, *INJECTED_TAGS)]).strip()
    return with_images(typed, images_in(content))


def images_in(content: Content) -> int:
    return sum(block.type == "image_url" for block in content) if isinstance(content, list) else 0
