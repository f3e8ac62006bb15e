"""Read the records of a Claude Code transcript, and its prose."""

from collections.abc import Iterable, Iterator
from typing import Any
from zlib import crc32

import msgspec

from cly.ingest.activity.values import word
from cly.ingest.agents.claude.dialogs import answer_words, refusal_words
from cly.ingest.agents.claude.prompts import carried_plan, command_as_typed, typed
from cly.ingest.agents.claude.queue import Queue
from cly.ingest.parsing import Remembered, Resumable
from cly.ingest.prose import dictionaries, offered_labels, paragraphs, plan_title, with_images
from cly.ingest.reader import Complain, Parser, ignore_damage
from cly.ingest.records import NULL, Records, count_unknown, text_of, value_of
from cly.store.model import Message, Role
from cly.store.system.times import stored_time

TRANSCRIPT = "transcript.jsonl"
TITLE_FILE = "custom-title.json"
_OTHER_RECORDS = """agent-color agent-name agent-setting api-request api-request-blob
    api-request-shape atis-latch attribution-snapshot content-replacement cost-state
    file-history-delta file-history-snapshot last-prompt mode permission-mode pr-link
    system tag tools-used worktree-state api-request-route call-started"""
_SILENT = frozenset(_OTHER_RECORDS.split())
_SUBAGENT_REFUSAL = "Permission for this tool use was denied"
_SUBAGENT_MARKS = (_SUBAGENT_REFUSAL.encode(), b'"permissionDecision"')
_QUESTION_TOOL = "AskUserQuestion"
_PLAN_TOOLS = ("ExitPlanMode", "exit_plan_mode")
_MESSAGE_TOOL = "SendUserMessage"
_SPEAKING_TOOLS = (_QUESTION_TOOL, *_PLAN_TOOLS, _MESSAGE_TOOL)


class _Block(msgspec.Struct, gc=False):
    type: Any = None
    text: Any = None
    id: Any = None
    name: Any = None
    input: msgspec.Raw = NULL
    tool_use_id: Any = None
    is_error: Any = None
    content: msgspec.Raw = NULL


_Content = str | list[_Block | str] | None


class _Body(msgspec.Struct, gc=False):
    content: _Content = None
    model: Any = None


class _Attachment(msgspec.Struct, rename="camel", gc=False):
    type: Any = None
    prompt: _Content = None
    origin: Any = None
    command_mode: Any = None
    is_meta: Any = None


class _Progress(msgspec.Struct, gc=False):
    message: "_Record | str | list[Any] | None" = None  # a subagent's record, in some versions


class _Record(msgspec.Struct, rename="camel", gc=False):
    """This is one line of a transcript.

    Most fields take any type, so that an unknown kind of record is no error.
    """

    type: str = ""
    uuid: Any = None
    timestamp: Any = None
    cwd: Any = None
    git_branch: Any = None
    message: _Body | str | list[Any] | None = None
    attachment: _Attachment | str | None = None
    origin: Any = None
    prompt_source: Any = None
    is_meta: Any = None
    is_sidechain: Any = None
    is_compact_summary: Any = None
    is_api_error_message: Any = None
    forked_from: Any = None
    custom_title: Any = None
    ai_title: Any = None
    summary: Any = None
    leaf_uuid: Any = None
    user_feedback: Any = None
    permission_decision: msgspec.Raw = NULL
    image_paste_ids: Any = None
    data: _Progress | str | list[Any] | None = None
    tool_use_result: msgspec.Raw = NULL
    operation: Any = None
    reason: Any = None
    content: msgspec.Raw = NULL


class Owner(msgspec.Struct, rename="camel"):
    session_id: str = ""
    is_sidechain: bool = False


_RECORDS = Records(_Record)


class _Dialog(msgspec.Struct):
    """This is a question or a plan that awaits the person's answer."""

    labels: list[str] = msgspec.field(default_factory=list)
    plan: str | None = None  # None for a question


class _State(Remembered):
    titles: dict[str, str] = msgspec.field(default_factory=dict)
    records: int = 0
    # A slash command, until the next record shows whether it sent a prompt.
    command: Message | None = None
    has_prompt: bool = False
    dialogs: dict[str, _Dialog] = msgspec.field(default_factory=dict)
    queue: Queue = msgspec.field(default_factory=Queue)
    # What was typed into subagents' dialogs, until the transcript has reached its time.
    to_subagents: list[Message] = msgspec.field(default_factory=list)
    # A summary titles the session that holds its leaf, which may come before or after it.
    summaries: dict[str, str] = msgspec.field(default_factory=dict)
    uuid_checksums: bytearray = msgspec.field(default_factory=bytearray)


class ClaudeParser(Resumable[_State], Parser):
    def __init__(self, checkpoint: bytes | None) -> None:
        super().__init__(_State, checkpoint)

    def feed(self, name: str, chunk: bytes, complain: Complain) -> Iterator[Message]:
        if name != TRANSCRIPT:
            self._side_file(name, chunk)
            return
        for record in _RECORDS.decode(chunk, complain):
            self.state.records += 1
            kind = record.type
            if record.is_sidechain:
                if not self.facts.started and not self.facts.subagent_of:
                    self.facts.subagent_of = _parent_in(chunk)
                self.facts.directory = self.facts.directory or text_of(record.cwd)
                self._subagent(record)
                continue
            if isinstance(record.uuid, str):
                self._note_uuid(record.uuid)
            if kind == "assistant" or kind == "user":
                for message in self._turn(record):
                    yield from self._typed_before(message) if self.state.to_subagents else ()
                    yield from self.state.queue.release() if self.state.queue.taken else ()
                    yield message
            elif kind == "attachment":
                yield from self._attached(record)
            elif kind not in _SILENT:
                self._bookkeeping(record)

    def finish(self) -> list[Message]:
        return [*self.state.to_subagents, *self.state.queue.taken]

    def _side_file(self, name: str, chunk: bytes) -> None:
        for record in _RECORDS.decode(chunk, ignore_damage):
            if name == TITLE_FILE:
                self._note_title("file", record.custom_title)
            else:
                self._subagent(record)

    def _subagent(self, record: _Record) -> None:
        if words := _typed_to_subagent(record):
            message, waiting = self._message(record, "user", words), self.state.to_subagents
            if message not in waiting:
                self.state.to_subagents = sorted([*waiting, message], key=lambda m: m.time or "")

    def _typed_before(self, message: Message) -> Iterator[Message]:
        waiting = self.state.to_subagents
        while waiting and (waiting[0].time or "") <= (message.time or "~"):
            yield waiting.pop(0)

    def _bookkeeping(self, record: _Record) -> None:
        if record.type == "progress":
            if isinstance(record.data, _Progress) and isinstance(record.data.message, _Record):
                self._subagent(record.data.message)
        elif record.type == "queue-operation":
            self._queued(record)
        elif record.type == "summary":
            self._note_summary(record)
        elif record.type in ("custom-title", "ai-title"):
            self._note_title(record.type, record.custom_title or record.ai_title)
        else:
            count_unknown(self.facts, record.type)

    def _turn(self, record: _Record) -> Iterator[Message]:
        self._note_context(record)
        command, self.state.command = self.state.command, None
        body = record.message
        if not isinstance(body, _Body):
            return
        blocks = _blocks(body.content)
        if record.type == "assistant":
            if body.model != "<synthetic>" and not record.is_api_error_message:
                self.facts.model = text_of(body.model) or self.facts.model
                yield from [command] if command else ()
                texts = [
                    text
                    for block in blocks
                    if (block.text or block.name in _SPEAKING_TOOLS) and (text := self._said(block))
                ]
                if texts and texts != ["(no content)"]:
                    yield self._message(record, "assistant", "\n\n".join(texts))
        elif record.is_meta:
            texts = _texts(blocks)
            if command and texts and not texts[0].startswith("<"):
                yield command  # This record is its expansion.
        elif "tool_result" in [block.type for block in blocks]:
            # Nearly every result stands alone, and has nothing to do with a dialog.
            if len(blocks) > 1 or blocks[0].is_error or record.user_feedback or self.state.dialogs:
                yield from self._with_result(record, blocks)
        elif not record.is_compact_summary:
            for message in self._prompt(record, blocks, record.origin):
                self.state.queue.note_prompt(message.content)
                yield message

    def _said(self, block: _Block) -> str | None:
        """Return what the assistant says in a block, which may be the plan that it presents."""
        if block.type == "text":
            return text_of(block.text)
        call = value_of(block.input) if block.name in _SPEAKING_TOOLS else None
        if not isinstance(call, dict):
            return None
        if block.name == _MESSAGE_TOOL:
            return text_of(call.get("message"))
        plan = paragraphs([call.get("plan")]) if block.name in _PLAN_TOOLS else None
        self.state.dialogs[str(block.id)] = _Dialog(offered_labels(call.get("questions")), plan)
        return plan

    def _with_result(self, record: _Record, blocks: list[_Block]) -> Iterator[Message]:
        """Yield what the person typed into a dialog, to refuse, answer or approve a call."""
        words = []
        for block in blocks:
            dialog = self.state.dialogs.pop(str(block.tool_use_id), None)
            if block.is_error or (record.user_feedback and block.type == "tool_result"):
                result = "\n".join(_texts(_blocks_in(block.content)))
                labels = dialog.labels if dialog else ()
                words.append(refusal_words(result, record.user_feedback, labels))
            elif dialog and isinstance(outcome := value_of(record.tool_use_result), dict):
                plan = paragraphs([outcome.get("plan")])
                if dialog.plan is None:
                    words.append(answer_words(outcome, dialog.labels))
                elif not dialog.plan:  # Some versions record it only once it is approved.
                    yield self._message(record, "assistant", plan, "/plan")
                elif outcome.get("planWasEdited") and plan != dialog.plan:
                    words.append(plan)
        if len(blocks) > 1:
            words.append(typed(_texts(blocks)))
        if any(words) or record.image_paste_ids:
            yield self._message(record, "user", with_images(paragraphs(words), _images(blocks)))

    def _attached(self, record: _Record) -> Iterator[Message]:
        """Yield a prompt that was typed while the agent worked, which has no `user` record."""
        queued = record.attachment
        if isinstance(queued, _Attachment) and queued.type == "queued_command":
            blocks = _blocks(queued.prompt)
            is_new = self.state.queue.note_attachment(_unmarked(blocks))
            if is_new and queued.command_mode in (None, "prompt") and not queued.is_meta:
                yield from self._prompt(record, blocks, queued.origin)

    def _queued(self, record: _Record) -> None:
        queue, blocks = self.state.queue, _blocks_in(record.content)
        if record.operation == "enqueue":
            time = stored_time(record.timestamp)
            identity = f"queued-{time or self.state.records}"
            queue.enqueue(Message(identity, "user", time, _unmarked(blocks)))
        elif record.operation == "remove":
            # The versions that give a reason also write an attachment for what they deliver.
            queue.remove(_unmarked(blocks) if blocks else None, is_recorded=bool(record.reason))
        elif record.operation == "dequeue":
            queue.was_dequeued = True
        elif record.operation == "popAll":
            queue.waiting = []

    def _prompt(self, record: _Record, blocks: list[_Block], origin: object) -> Iterator[Message]:
        sender = origin.get("kind") if isinstance(origin, dict) else None
        is_marked = sender == "human" or record.prompt_source is not None
        text = typed(_texts(blocks), is_marked=is_marked)
        carried = carried_plan(text)
        if carried and not self.state.has_prompt:
            self._note_title("plan", plan_title(carried[0]))
        if carried and sender == "auto-continuation":
            yield self._message(record, "assistant", carried[0], "/plan")
            text = carried[1]
        elif sender not in (None, "human") or record.prompt_source == "system":
            return
        if text.startswith("<command-") and (command := command_as_typed(text)):
            # A command that sends a prompt puts its message tag first.
            if not text.startswith("<command-message>"):
                self.state.command = self._message(record, "user", command)
                return
            text = command
        if text := with_images(text, _images(blocks)):
            self.state.has_prompt = True
            yield self._message(record, "user", text)

    def _message(self, record: _Record, role: Role, text: str, part: str = "") -> Message:
        identity = text_of(record.uuid) or f"record-{self.state.records}"
        return Message(identity + part, role, stored_time(record.timestamp), text)

    def _note_context(self, record: _Record) -> None:
        facts = self.facts
        if not (facts.started and facts.directory):
            facts.started = facts.started or stored_time(record.timestamp)
            facts.directory = facts.directory or text_of(record.cwd)
            facts.subagent_of = None
        if record.git_branch != facts.branch:
            facts.enter_branch(text_of(record.git_branch))
        if isinstance(record.forked_from, dict):
            facts.forked_from = text_of(record.forked_from.get("sessionId"))

    def _note_uuid(self, uuid: str) -> None:
        self.state.uuid_checksums += _checksum(uuid)
        if uuid in self.state.summaries:
            self._note_title("summary", self.state.summaries.pop(uuid))

    def _note_summary(self, record: _Record) -> None:
        leaf = text_of(record.leaf_uuid)
        if not leaf or _checksum(leaf) in self.state.uuid_checksums:
            self._note_title("summary", record.summary)
        elif isinstance(record.summary, str):
            self.state.summaries[leaf] = record.summary

    def _note_title(self, kind: str, title: object) -> None:
        titles = self.state.titles
        if isinstance(title, str):
            titles[kind] = title
        ranked = map(titles.get, ("custom-title", "file", "ai-title", "summary", "plan"))
        self.facts.title = next(filter(None, ranked), None)


def has_typed_words(chunks: Iterable[bytes]) -> bool:
    """Return whether these chunks of a subagent's file hold words that the person typed."""
    likely = (each for each in chunks if any(mark in each for mark in _SUBAGENT_MARKS))
    records = (record for each in likely for record in _RECORDS.decode(each, ignore_damage))
    return any(map(_typed_to_subagent, records))


def _typed_to_subagent(record: _Record) -> str:
    """Return the words with which the person refused or approved a subagent's call."""
    if record.type != "user" or not isinstance(record.message, _Body):
        return ""
    blocks = _blocks(record.message.content)
    results = ("\n".join(_texts(_blocks_in(each.content))) for each in blocks if each.is_error)
    refusals = [result for result in results if result.startswith(_SUBAGENT_REFUSAL)]
    words = [refusal_words(result, record.user_feedback, ()) for result in refusals]
    # Without a person's decision, the text beside a result is the parent's order.
    if len(blocks) > 1 and word(value_of(record.permission_decision), "source").startswith("user"):
        words.append(typed(_texts(blocks)))
    return paragraphs(words) if words else ""


def _blocks(content: _Content) -> list[_Block]:
    if not isinstance(content, list):
        return [_Block("text", content)] if content else []
    if len(content) == 1 and isinstance(content[0], _Block):
        return [content[0]]
    return [_Block("text", part) if isinstance(part, str) else part for part in content]


def _blocks_in(raw: msgspec.Raw) -> list[_Block]:
    content = value_of(raw)
    parts = [_Block(part.get("type"), part.get("text")) for part in dictionaries(content)]
    return parts or _blocks(text_of(content))


def _texts(blocks: list[_Block]) -> list[str]:
    return [block.text for block in blocks if block.type == "text" and isinstance(block.text, str)]


def _images(blocks: list[_Block]) -> int:
    return sum(block.type == "image" for block in blocks)


def _unmarked(blocks: list[_Block]) -> str:
    return with_images(typed(_texts(blocks)), _images(blocks))


def _checksum(uuid: str) -> bytes:
    return crc32(uuid.encode()).to_bytes(4)


def _parent_in(chunk: bytes) -> str | None:
    owners = Records(Owner).decode(chunk, ignore_damage)
    return next((owner.session_id for owner in owners if owner.is_sidechain), None)
