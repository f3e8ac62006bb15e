"""Read the records of a Codex rollout: its header, and its prose."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from cly.ingest.agents.codex import prompts
from cly.ingest.agents.codex.names import NAME_FILE
from cly.ingest.parsing import Remembered, Resumable
from cly.ingest.prose import dictionaries, paragraphs, plan_title, with_images
from cly.ingest.reader import Complain, Parser, ignore_damage
from cly.ingest.records import NULL, Records, count_unknown, text_of, value_of
from cly.store.model import Message, Role
from cly.store.system.times import stored_time

_OTHER_RECORDS = """compacted custom_tool_call custom_tool_call_output function_call
    function_call_output local_shell_call reasoning retained_context token_usage_record
    web_search_call world_state dynamic_tools_updated inter_agent_communication
    inter_agent_communication_metadata security_risk_score"""
_SILENT = frozenset(_OTHER_RECORDS.split())
_OTHER_RESPONSES = """message agent_message tool_search_call tool_search_output ghost_snapshot
    image_generation_call compaction compaction_summary context_compaction"""
_SILENT_RESPONSES = _SILENT | frozenset(_OTHER_RESPONSES.split())
# Events by how their names begin, and then the kinds of completed item.
_OTHER_EVENTS = """token_ task_ turn_ agent_reasoning item_started thread_ context_ exec_ patch_
    mcp_ web_search_ image_generation_ view_image_ dynamic_tool_ collab_ sub_agent_ guardian_ hook_
    entered_review_ exited_review_ undo_ plan_update error warning stream_error
    Reasoning CommandExecution FileChange FunctionCallOutput McpToolCall DynamicToolCall HookPrompt
    CollabAgentToolCall SubAgentActivity WebSearch ImageView ImageGeneration Extension
    EnteredReviewMode ExitedReviewMode ContextCompaction"""
_SILENT_EVENTS = tuple(_OTHER_EVENTS.split())
_ROLES: dict[object, Role] = {"user_message": "user", "agent_message": "assistant"}
_ROLES |= {"UserMessage": "user", "AgentMessage": "assistant"}
_IMAGES = ("image", "local_image", "input_image")
_QUESTION_TOOL = "request_user_input"
_MOST_UNPAIRED = 50


class Base(msgspec.Struct):
    """This holds the point in another rollout from which a fork or a segment goes on."""

    thread_id: str = ""  # that rollout's id, which may be a segment's
    end_ordinal_exclusive: int | None = None
    end_byte_offset: int = 0

    def inherited(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the lines of the base rollout that come before this point.

        They are told by ordinal where there is one, because redaction moves the byte offsets.
        """
        offset = 0
        for line in lines:
            offset += len(line)
            ordinal = re.search(rb'"ordinal": ?(\d{1,18})', line[:200])
            if ordinal and self.end_ordinal_exclusive is not None:
                if int(ordinal[1]) >= self.end_ordinal_exclusive:
                    return
            elif offset > self.end_byte_offset:
                return
            yield line


class Header(msgspec.Struct, array_like=True):
    id: str = ""
    parent: str = ""  # set for a subagent
    base: Base | None = None
    forked_from: str = ""
    started: str = ""


class _Item(msgspec.Struct, gc=False):
    type: Any = None
    id: Any = None
    text: Any = None
    content: msgspec.Raw = NULL


class _Payload(msgspec.Struct, gc=False):
    """This holds the payload of a rollout's record.

    Most fields take any type, so that an unknown kind of record is no error.
    """

    type: Any = None
    id: Any = None
    role: Any = None
    kind: Any = None
    message: Any = None
    content: msgspec.Raw = NULL
    images: msgspec.Raw = NULL
    local_images: msgspec.Raw = NULL
    name: Any = None
    call_id: Any = None
    arguments: msgspec.Raw = NULL
    output: msgspec.Raw = NULL
    item: _Item | str | None = None
    turn_id: Any = None
    timestamp: Any = None
    cwd: Any = None
    git: Any = None
    model: Any = None
    source: Any = None
    forked_from_id: Any = None
    parent_thread_id: Any = None
    history_base: Base | None = None


class _Record(_Payload, gc=False):
    """This is one line of a rollout. Rollouts from 2025 have the payload's fields at the top."""

    ordinal: Any = None
    payload: _Payload | str | list[Any] | None = None
    record_type: Any = None
    thread_name: Any = None


_RECORDS = Records(_Record)


def read_header(lines: Iterator[bytes]) -> Header:
    for record in _RECORDS.decode(next(lines, b""), ignore_damage):
        meta = record.payload if record.type == "session_meta" else None if record.type else record
        if isinstance(meta, _Payload):
            return Header(
                text_of(meta.id) or "",
                _parent_of(meta) or "",
                meta.history_base,
                text_of(meta.forked_from_id) or "",
                stored_time(meta.timestamp) or "",
            )
    return Header()


def _parent_of(meta: _Payload) -> str | None:
    origin = meta.source.get("subagent") if isinstance(meta.source, dict) else None
    spawn = origin.get("thread_spawn") if isinstance(origin, dict) else None
    if isinstance(spawn, dict):
        return text_of(spawn.get("parent_thread_id"))
    return (text_of(meta.parent_thread_id) or "unknown") if origin else None


class _State(Remembered):
    described: str = ""  # the file whose header was read last
    thread: str | None = None  # the id in that header
    said: int = 0
    has_prompt: bool = False
    has_events: bool = False
    # Response items, kept only until the first event shows that this rollout has events.
    unpaired: list[Message] = msgspec.field(default_factory=list)
    is_without_events: bool = False
    last_event: tuple[bool, str, str] | None = None
    # The choices and the secret questions of each dialog that awaits its answer.
    dialogs: dict[str, tuple[list[str], list[str]]] = msgspec.field(default_factory=dict)


class CodexParser(Resumable[_State], Parser):
    """This is the parser of Codex's rollouts.

    A message is written as an event and as a response item, and only events are all prose.
    """

    def __init__(self, checkpoint: bytes | None) -> None:
        super().__init__(_State, checkpoint)

    def feed(self, name: str, chunk: bytes, complain: Complain) -> Iterator[Message]:
        for record in _RECORDS.decode(chunk, complain):
            kind, payload = record.type, record.payload
            if name == NAME_FILE:
                self.facts.title = text_of(record.thread_name)
            elif not isinstance(payload, _Payload):
                yield from self._unwrapped(name, record)
            elif kind == "event_msg":
                if message := self._event(record, payload):
                    yield message
            elif kind == "response_item":
                if str(payload.type) not in _SILENT_RESPONSES:
                    count_unknown(self.facts, text_of(payload.type) or "")
                elif payload.type == "message" and not self.state.has_events:
                    yield from self._response(record, payload)
                elif payload.name == _QUESTION_TOOL or self.state.dialogs:
                    yield from self._dialog(record, payload)
            else:
                self._context(name, record, payload)

    def finish(self) -> list[Message]:
        """Return the messages that have no event, if an answer is among them.

        A prompt alone proves nothing: its event may be the next line.
        """
        unpaired = self.state.unpaired
        return unpaired if any(message.role == "assistant" for message in unpaired) else []

    def _event(self, record: _Record, payload: _Payload) -> Message | None:
        item = payload.item if payload.type == "item_completed" else None
        kind = item.type if isinstance(item, _Item) else payload.type
        if kind == "Plan" and isinstance(item, _Item):
            time = stored_time(record.timestamp)
            return Message(
                _item_id(payload, item) or f"{time}/plan",
                "assistant",
                time,
                paragraphs([item.text]),
            )
        role = _ROLES.get(kind) if isinstance(kind, str) else None
        if not role:
            if not str(kind).startswith(_SILENT_EVENTS):
                count_unknown(self.facts, text_of(kind) or "")
            return None
        state, identity = self.state, None
        state.has_events, state.unpaired = True, []
        if isinstance(item, _Item):
            texts, images = _parts(item.content)
            text, identity = "\n\n".join(texts), _item_id(payload, item)
        else:
            text = text_of(payload.message) or "" if payload.kind in (None, "plain") else ""
            lists = map(value_of, (payload.images, payload.local_images))
            images = sum(len(each) for each in lists if isinstance(each, list))
        previous, state.last_event = state.last_event, (item is None, role, text)
        if previous == (item is not None, role, text):  # The same message as both kinds of event.
            state.last_event = None
            return None
        return self._message(record, role, text, images, identity)

    def _dialog(self, record: _Record, item: _Payload) -> Iterator[Message]:
        call, dialogs = str(item.call_id), self.state.dialogs
        if item.type == "function_call" and item.name == _QUESTION_TOOL:
            dialogs[call] = prompts.dialog_of(value_of(item.arguments))
        elif item.type == "function_call_output" and call in dialogs:
            time = stored_time(record.timestamp)
            if words := prompts.answer_words(value_of(item.output), *dialogs.pop(call)):
                yield Message(f"{time}/{call}", "user", time, words)

    def _response(self, record: _Record, item: _Payload) -> Iterator[Message]:
        state = self.state
        texts, images = _parts(item.content)
        if item.role == "user":
            for text in texts:
                if text.startswith("<environment_context>") and not self.facts.directory:
                    place = re.search(r"<cwd>(.*?)</cwd>|Current working directory: (.*)", text)
                    self.facts.directory = place and (place[1] or place[2])
            texts = [text for text in texts if not prompts.is_injected(text)]
        if (texts or images) and item.role in ("user", "assistant"):
            state.unpaired.append(self._message(record, item.role, "\n\n".join(texts), images))
        state.is_without_events |= item is record or len(state.unpaired) > _MOST_UNPAIRED
        if state.is_without_events:
            yield from state.unpaired
            state.unpaired = []

    def _unwrapped(self, name: str, record: _Record) -> Iterator[Message]:
        if record.type == "message":
            yield from self._response(record, record)
        elif not record.type and record.id:
            self._describe(name, record, record)
        elif not record.record_type and str(record.type) not in _SILENT:
            count_unknown(self.facts, text_of(record.type) or "")

    def _context(self, name: str, record: _Record, payload: _Payload) -> None:
        if record.type == "session_meta":
            self._describe(name, record, payload)
        elif record.type == "turn_context":
            self.facts.model = text_of(payload.model) or self.facts.model
            self.facts.directory = self.facts.directory or text_of(payload.cwd)
        elif str(record.type) not in _SILENT:
            count_unknown(self.facts, text_of(record.type) or "")

    def _describe(self, name: str, record: _Record, meta: _Payload) -> None:
        """Take the session's facts from each file's first header.

        An older fork repeats its parent's header after its own.
        """
        if self.state.described != name:
            self.state.described, facts = name, self.facts
            if not meta.id or self.state.thread != meta.id:  # Else it is a segment's.
                facts.started = stored_time(meta.timestamp) or stored_time(record.timestamp)
            self.state.thread = text_of(meta.id)
            facts.directory = text_of(meta.cwd)
            git = meta.git if isinstance(meta.git, dict) else {}
            facts.branch = text_of(git.get("branch"))
            facts.repository = text_of(git.get("repository_url"))
            facts.forked_from = text_of(meta.forked_from_id)
            facts.subagent_of = _parent_of(meta)

    def _message(
        self, record: _Record, role: Role, text: str, images: int, identity: str | None = None
    ) -> Message:
        if role == "user":
            text = with_images(prompts.request_in(text), images)
            if not self.state.has_prompt and (plan := prompts.carried_plan(text)):
                self.facts.title = plan_title(plan)
            self.state.has_prompt |= bool(text)
        self.state.said += 1
        time = stored_time(record.timestamp)
        number = record.ordinal if isinstance(record.ordinal, int) else self.state.said
        return Message(identity or f"{time or role}/{number}", role, time, text)


def _item_id(event: _Payload, item: _Item) -> str | None:
    """Return an id for an item that is unique in its session.

    Some versions number their items from 1 in each turn.
    """
    is_unique = len(str(item.id)) >= 20
    return (str(item.id) if is_unique else f"{event.turn_id}/{item.id}") if item.id else None


def _parts(content: msgspec.Raw) -> tuple[list[str], int]:
    """Return a message's texts, and the number of its images."""
    value = value_of(content)
    parts = [{"text": value}] if isinstance(value, str) else dictionaries(value)
    texts = [text for part in parts if (text := text_of(part.get("text")))]
    return texts, sum(part.get("type") in _IMAGES for part in parts)
