"""The records of a Claude Code transcript, and its prose."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from cly.ingest.parsing import Remembered, Resumable
from cly.ingest.reader import Complain, Parser, ignore_damage
from cly.ingest.records import Records, count_unknown, text_of
from cly.store.model import Message
from cly.store.system.times import stored_time

TITLE_FILE = "custom-title.json"
_OTHER_RECORDS = """agent-color agent-name agent-setting api-request api-request-blob
    api-request-shape atis-latch attribution-snapshot content-replacement cost-state
    file-history-delta file-history-snapshot last-prompt mode permission-mode pr-link progress
    queue-operation system tag tools-used worktree-state"""
_SILENT = frozenset(_OTHER_RECORDS.split())

_CONTEXT = r"<(system-reminder|ide_opened_file|ide_selection|ide_diagnostics)>.*?</\1>"
_LOCAL_TAGS = "local-command-[a-z]+|bash-(?:input|stdout|stderr)|task-notification"
_LOCAL_TAGS += "|user-prompt-submit-hook|user-memory-input|teammate-message"
_LOCAL = rf"\s*<({_LOCAL_TAGS})[ >].*</(?:{_LOCAL_TAGS})>"
_INTERRUPTED = ("[Request interrupted by user]", "[Request interrupted by user for tool use]")


class _Block(msgspec.Struct, gc=False):
    type: Any = None
    text: Any = None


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


class _Record(msgspec.Struct, rename="camel", gc=False):
    """Most fields take any type, so that an unknown kind of record is no error."""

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


class Owner(msgspec.Struct, rename="camel"):
    session_id: str = ""
    is_sidechain: bool = False


_RECORDS = Records(_Record)


class _State(Remembered):
    titles: dict[str, str] = msgspec.field(default_factory=dict)
    records: int = 0
    # A slash command, until the next record shows whether it sent a prompt.
    command: Message | None = None


class ClaudeParser(Resumable[_State], Parser):
    def __init__(self, checkpoint: bytes | None) -> None:
        super().__init__(_State, checkpoint)

    def feed(self, name: str, chunk: bytes, complain: Complain) -> Iterator[Message]:
        if name == TITLE_FILE:
            for record in _RECORDS.decode(chunk, ignore_damage):
                self._note_title("file", record.custom_title)
            return
        for record in _RECORDS.decode(chunk, complain):
            self.state.records += 1
            kind = record.type
            if record.is_sidechain:
                if not self.facts.started and not self.facts.subagent_of:
                    self.facts.subagent_of = _parent_in(chunk)
                self.facts.directory = self.facts.directory or text_of(record.cwd)
            elif kind == "assistant" or kind == "user":
                yield from self._turn(record)
            elif kind == "attachment":
                yield from self._queued(record)
            elif kind in ("custom-title", "ai-title", "summary"):
                self._note_title(kind, record.custom_title or record.ai_title or record.summary)
            elif kind not in _SILENT:
                count_unknown(self.facts, kind)

    def _turn(self, record: _Record) -> Iterator[Message]:
        self._note_context(record)
        command, self.state.command = self.state.command, None
        body = record.message
        if not isinstance(body, _Body):
            return
        texts = _texts(body.content)
        if record.type == "assistant":
            if body.model != "<synthetic>" and not record.is_api_error_message:
                self.facts.model = text_of(body.model) or self.facts.model
                yield from [command] if command else ()
                if texts and texts != ["(no content)"]:
                    yield self._message(record, "\n\n".join(texts))
        elif record.is_meta:
            if command and texts and not texts[0].startswith("<"):
                yield command  # This record is its expansion.
        elif texts and not record.is_compact_summary:
            yield from self._prompt(record, texts, record.origin)

    def _queued(self, record: _Record) -> Iterator[Message]:
        """A prompt that was typed while the agent worked has no `user` record."""
        queued = record.attachment
        is_queued = isinstance(queued, _Attachment) and queued.type == "queued_command"
        if is_queued and isinstance(queued, _Attachment):
            is_prompt = queued.command_mode in (None, "prompt") and not queued.is_meta
            if is_prompt and (texts := _texts(queued.prompt)):
                yield from self._prompt(record, texts, queued.origin)

    def _prompt(self, record: _Record, texts: list[str], origin: object) -> Iterator[Message]:
        sender = origin.get("kind") if isinstance(origin, dict) else None
        if sender not in (None, "human") or record.prompt_source == "system":
            return
        is_marked = sender == "human" or record.prompt_source is not None
        text = _typed(texts, is_marked)
        if text.startswith("<command-") and (command := _as_typed(text)):
            # A command that sends a prompt puts its message tag first.
            if text.startswith("<command-message>"):
                yield self._message(record, command)
            else:
                self.state.command = self._message(record, command)
        elif text:
            yield self._message(record, text)

    def _message(self, record: _Record, text: str) -> Message:
        identity = text_of(record.uuid) or f"record-{self.state.records}"
        time = stored_time(record.timestamp)
        return Message(identity, "assistant" if record.type == "assistant" else "user", time, text)

    def _note_context(self, record: _Record) -> None:
        facts = self.facts
        if not (facts.started and facts.directory):
            facts.started = facts.started or stored_time(record.timestamp)
            facts.directory = facts.directory or text_of(record.cwd)
            facts.subagent_of = None
        if record.git_branch != facts.branch:
            facts.branch = text_of(record.git_branch) or facts.branch
        if isinstance(record.forked_from, dict):
            facts.forked_from = text_of(record.forked_from.get("sessionId"))

    def _note_title(self, kind: str, title: object) -> None:
        titles = self.state.titles
        if isinstance(title, str):
            titles[kind] = title
        ranked = map(titles.get, ("custom-title", "file", "ai-title", "summary"))
        self.facts.title = next(filter(None, ranked), None)


def _texts(content: _Content) -> list[str]:
    """The text blocks; none for a tool's result, whatever stands beside it."""
    if not isinstance(content, list):
        return [content] if content else []
    texts = []
    for block in content:
        if isinstance(block, str):
            texts.append(block)
        elif block.type == "tool_result":
            return []
        elif block.type == "text" and isinstance(block.text, str):
            texts.append(block.text)
    return texts


def _typed(texts: list[str], is_marked: bool) -> str:
    """Without what the client added. A lone text that is marked as typed is all the person's."""
    if is_marked and len(texts) == 1 and not texts[0].startswith(("<ide_", "<bash-", "<local-")):
        return texts[0]
    kept = []
    for text in texts:
        while text.startswith("<") and (context := re.match(_CONTEXT, text, re.DOTALL)):
            text = text[context.end() :].lstrip()
        if text.rstrip().endswith("</system-reminder>") and not is_marked:
            text = text.rpartition("\n<system-reminder>")[0].rstrip() or text
        is_local = text.startswith("<") and re.match(_LOCAL, text, re.DOTALL)
        if text and not is_local and text not in _INTERRUPTED:
            kept.append(text)
    return "\n\n".join(kept)


def _as_typed(text: str) -> str | None:
    """`/name arguments`, from the tags that wrap a slash command."""
    tags = dict(re.findall(r"<command-([a-z]+)>(.*?)</command-\1>", text, re.DOTALL))
    if "name" not in tags or not text.rstrip().endswith(">"):
        return None
    return f"/{tags['name'].strip().lstrip('/')} {tags.get('args', '').strip()}".rstrip()


def _parent_in(chunk: bytes) -> str | None:
    owners = Records(Owner).decode(chunk, ignore_damage)
    return next((owner.session_id for owner in owners if owner.is_sidechain), None)
