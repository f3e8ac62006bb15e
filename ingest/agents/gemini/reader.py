"""Gemini CLI: chats as a log to replay (JSONL), or as one document in older versions."""

import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from msgspec import Raw, Struct, field

from cly.ingest import layout
from cly.ingest.activity.values import dig
from cly.ingest.agents.gemini.plans import Drafts
from cly.ingest.dialogs import typed_answers, words_after
from cly.ingest.parsing import (
    DIRECTORY,
    BaseParser,
    State,
    Time,
    between,
    decode_document,
    digest,
    is_wrapped,
    records,
)
from cly.ingest.prose import dictionaries, offered_labels, with_images
from cly.ingest.reader import Complain, Parser, Source
from cly.ingest.records import NULL, count_unknown, value_of
from cly.ingest.scan import Found, Scan
from cly.store.model import Message, Role
from cly.store.system.times import stored_time

SESSION_ID = r'"sessionId"\s*:\s*"([^"\\]+)"'

_ROLES: dict[str, Role] = {
    "user": "user",
    "gemini": "assistant",
    "model": "assistant",
    "qwen": "assistant",
}
_NOTICES = ("info", "error", "warning")
_INJECTED_TAGS = ("session_context", "hook_context", "state_snapshot", "system-reminder")
# In a headless run, what a SessionStart hook says is put before the first prompt.
_HOOK_CONTEXT = r"(?s)\A<hook_context>.*?</hook_context>\s*"
_INJECTED_STARTS = (
    "Here is the user's editor context as a JSON object.",
    "Here is a summary of changes in the user's editor context, in JSON format.",
    "I ran the following shell command:\n```",
    "System: Please continue.",
    "System: Potential loop detected.",
)
_LOCAL_COMMANDS = frozenset(
    {
        "about", "auth", "bug", "chat", "clear", "compress", "copy", "directory", "docs", "editor",
        "exit", "extensions", "help", "ide", "mcp", "memory", "model", "privacy", "quit", "restore",
        "resume", "settings", "stats", "theme", "tools", "vim",
    }
)  # fmt: skip
_ATTACHMENTS = "--- Content from referenced files ---"
_STEERING = "User steering update:\n"
_SUMMARY_ANSWER = "Got it. Thanks for the additional context!"


class _Blob(Struct, rename="camel", gc=False):
    mime_type: object = None


class _Call(Struct, gc=False):
    name: object = None
    args: Raw = NULL


class Part(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: bool | str | None = None
    function_response: "Part | None" = None
    function_call: _Call | None = None
    inline_data: _Blob | None = None


Parts = str | Part | list[Part | str] | None


class _Record(Struct, rename="camel"):
    """A message, a header, a whole older chat, or a change to the header (`$set`)."""

    id: str | None = None
    type: str | None = None
    timestamp: Time = None
    content: Parts = None
    display_content: Parts = None
    model: str | None = None
    session_id: str | None = None
    start_time: Time = None
    summary: str | None = None
    kind: object = None
    tool_calls: Raw = NULL
    patch: dict[str, Raw] | None = field(default=None, name="$patch")
    messages: "list[_Record] | None" = None
    change: "_Record | None" = field(default=None, name="$set")
    rewind: str | None = field(default=None, name="$rewindTo")


class _State(State):
    # Compression records the history again under new ids, then lists those ids in a `$set`.
    # So messages wait here, each with a digest of its text, until a record tells which they are.
    waiting: list[tuple[Message, int]] = field(default_factory=list)
    digests: set[int] = field(default_factory=set)
    # Some versions keep a subagent's chat beside its parent's, under the same id.
    in_subagent: bool = False
    has_main_chat: bool = False
    drafts: Drafts = field(default_factory=Drafts)


class _Projects(Struct):
    projects: dict[str, str] = {}


def part_texts(content: Parts) -> list[str]:
    """Return the text in Google's message parts, without reasoning and attached files."""
    found = []
    for part in content if isinstance(content, list) else [content]:
        text = part.text if isinstance(part, Part) and not part.thought else part
        if isinstance(text, str):
            if text.strip() == _ATTACHMENTS:
                break
            found.append(text)
    return found


def part_images(content: Parts) -> int:
    """Count the pasted images. Those that are attached as `@FILE` are named in the text."""
    count = 0
    for part in content if isinstance(content, list) else [content]:
        if isinstance(part, Part):
            if part.function_response is not None or (part.text or "").strip() == _ATTACHMENTS:
                break
            count += bool(part.inline_data and str(part.inline_data.mime_type).startswith("image/"))
    return count


class GeminiParser(BaseParser[_State]):
    def __init__(self, checkpoint: bytes | None) -> None:
        super().__init__(_State, checkpoint)

    def feed(self, name: str, chunk: bytes, complain: Complain) -> Iterable[Message]:
        return super().feed(DIRECTORY if name == "project_root" else name, chunk, complain)

    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        for record in records(_Record, chunk, complain):
            if record.change:
                self._header(record.change)
                if record.change.messages is not None and not self.state.in_subagent:
                    self._restated(record.change.messages)
            elif record.patch is not None:
                # Newer versions list the ids that the copies replace, and not the copies.
                if "removeIds" in record.patch:
                    self._drop_copies({message.id for message, _ in self.state.waiting})
            elif record.id or record.type:
                self._turn(record)
            elif record.session_id or record.rewind:
                self._chat(record)
            else:
                count_unknown(self.facts, "")

    def document(self, name: str, data: bytes) -> None:
        self._chat(decode_document(data, _Record))

    def finish(self) -> Iterable[Message]:
        self._settle()
        return super().finish()

    def _chat(self, chat: _Record) -> None:
        if chat.session_id:
            self._settle()
            self.state.in_subagent = chat.kind == "subagent"
            self.state.has_main_chat |= not self.state.in_subagent
            self.facts.subagent_of = None if self.state.has_main_chat else "unknown"
        self._header(chat)
        for record in chat.messages or ():
            self._turn(record)
        self._settle()

    def _header(self, header: _Record) -> None:
        self.facts.started = self.facts.started or stored_time(header.start_time)
        if not self.state.in_subagent:
            self.facts.title = header.summary or self.facts.title

    def _turn(self, record: _Record) -> None:
        if self.state.in_subagent:
            return
        self.facts.model = record.model or self.facts.model
        self._wait(record)
        # Only a reply that came from the model is recorded as a plain string.
        if record.type != "user" and isinstance(record.content, str):
            self._settle()
        calls = bytes(record.tool_calls)
        if b'"ask_user"' in calls or b'"exit_plan_mode"' in calls or b'.md"' in calls:
            for call in dictionaries(value_of(record.tool_calls)):
                time = stored_time(call.get("timestamp") or record.timestamp)
                identity = f"{record.id}/{call.get('id')}"
                plan = self.state.drafts.presented(call, identity)
                self.say(f"{identity}/plan", "assistant", time, plan)
                self.say(identity, "user", time, _dialog_words(call))

    def _drop_copies(self, listed: Collection[str | None]) -> None:
        state = self.state
        is_copy = any(message.role == "assistant" for message, _ in state.waiting)
        state.waiting = [
            (message, mark)
            for message, mark in state.waiting
            if not (is_copy and message.id in listed and mark in state.digests)
        ]
        self._settle()

    def _restated(self, history: list[_Record]) -> None:
        state = self.state
        self._drop_copies({record.id for record in history})
        for record in history:
            self._wait(record)
        state.waiting = [entry for entry in state.waiting if entry[1] not in state.digests]
        self._settle()

    def _wait(self, record: _Record) -> None:
        role = _ROLES.get(record.type or "")
        if not role:
            if record.type not in _NOTICES:
                count_unknown(self.facts, record.type or "")
            return
        text = _typed(record.content) if role == "user" else "".join(part_texts(record.content))
        text = with_images(text, part_images(record.content)) if role == "user" else text
        # The CLI's own nudge is recorded with the display text of the prompt before it.
        is_nudge = text == "Please continue." and record.display_content is not None
        if (text := text.strip()) and not is_nudge:
            shown = "".join(part_texts(record.display_content)).strip() or text
            message = Message(record.id or "", role, stored_time(record.timestamp), shown)
            self.state.waiting.append((message, digest(role, text)))

    def _settle(self) -> None:
        waiting, self.state.waiting = self.state.waiting, []
        for index, (message, mark) in enumerate(waiting):
            # A summary comes in the user's name, with a fixed answer in the model's.
            answer = waiting[index + 1 : index + 2] if message.role == "user" else [(message, mark)]
            if not any(m.role == "assistant" and m.content == _SUMMARY_ANSWER for m, _ in answer):
                self.say(message.id, message.role, message.time, message.content)
                self.state.digests.add(mark)


def _dialog_words(call: dict[str, object]) -> str:
    """Return what the person typed to answer a question, or to turn a plan down."""
    if call.get("name") == "exit_plan_mode":
        return words_after(call.get("resultDisplay"), "Feedback: ")
    results = dictionaries(call.get("result")) if call.get("name") == "ask_user" else []
    output = dig(next(iter(results), None), "functionResponse", "response", "output")
    return typed_answers(output, [*offered_labels(dig(call, "args", "questions")), "Yes", "No"])


def _typed(content: Parts) -> str:
    found = part_texts(content)
    if hints := [text for text in found if text.startswith(_STEERING)]:
        return "\n".join([between(hint, "user_input") or "" for hint in hints])
    if isinstance(content, list) and any(
        isinstance(part, Part) and part.function_response is not None for part in content
    ):
        return ""
    found = [re.sub(_HOOK_CONTEXT, "", text) for text in found]
    typed = "".join([text for text in found if not is_wrapped(text, *_INJECTED_TAGS)])
    if typed.startswith(_INJECTED_STARTS):
        return ""
    # Older versions logged local commands as the user's messages, as plain strings.
    if isinstance(content, str) and typed[:1] == "/" and typed.split()[0][1:] in _LOCAL_COMMANDS:
        return ""
    return typed.partition(f"\n{_ATTACHMENTS}")[0]


class GeminiReader(layout.FileReader):
    agent = "gemini"
    version = 4
    formats = "JSONL and JSON chats"
    known_files = (
        "chats/session-*.jsonl",
        "chats/*/",
        "chats/session-*.json",
        "logs.json",
        "checkpoint*.json",
        "checkpoints/",
        "tool-outputs/",
        "extensions/",
        "skills/",
        "history/",
        "antigravity*/",
    )

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        # GEMINI_CLI_HOME, and so a profile's store, names the folder above `.gemini`.
        top = store / ".gemini" if (store / ".gemini/tmp").is_dir() else store
        chats: dict[str, list[Found]] = {}
        for found in layout.find(
            scan, top, "tmp/*/chats/session-*.json", "tmp/*/chats/session-*.jsonl"
        ):
            session_id = layout.header(scan, found, SESSION_ID)
            if session_id or found[1].st_size:
                chats.setdefault(session_id or layout.stem(found[0]), []).append(found)
        for session_id, parts in chats.items():
            yield _session(scan, session_id, parts).source(session_id, store, parts[-1][0])

    def parser(self, checkpoint: bytes | None) -> Parser:
        return GeminiParser(checkpoint)


def _session(scan: Scan, session_id: str, parts: list[Found]) -> layout.Files:
    chats = layout.parent(parts[-1][0])
    marker = os.path.join(layout.parent(chats), ".project_root")
    is_marked = os.path.exists(marker)
    files = layout.Files(None if is_marked else _registered_directory(scan, layout.parent(chats)))
    for suffix in (".json", ".jsonl"):
        alike = [found for found in parts if found[0].endswith(suffix)]
        for number, found in enumerate(alike, 1):
            files.add(f"chat{suffix}" if number == 1 else f"chat-{number}{suffix}", found)
    files.add_present(scan, "project_root", marker)
    if session_id.replace("-", "").isalnum():
        files.add_folder(scan, "subagents", os.path.join(chats, session_id))
    return files


def _registered_directory(scan: Scan, project: str) -> str | None:
    """Return the directory that a project's folder stands for.

    A project's folder has its registered name, or in older versions the hash of its path.
    """
    from hashlib import sha256

    index = layout.lookup(scan, os.path.join(layout.parent(project, 2), "projects.json"), _Projects)
    for directory, name in index.projects.items():
        if os.path.basename(project) in (name, sha256(directory.encode()).hexdigest()):
            return directory
    return None


READER = GeminiReader()
