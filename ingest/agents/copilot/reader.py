"""GitHub Copilot CLI: one event log a session."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Raw, Struct, field

from cly.ingest import layout
from cly.ingest.activity.values import dig
from cly.ingest.dialogs import words_after
from cly.ingest.parsing import BaseParser, State, Time, is_wrapped, records
from cly.ingest.prose import dictionaries, with_images
from cly.ingest.reader import Complain, Parser, Source
from cly.ingest.records import NULL, count_unknown, text_of, value_of
from cly.ingest.scan import Scan
from cly.store.system.encoding import decode_text
from cly.store.system.times import stored_time

_REFUSAL = r"The user rejected this tool call\. User feedback: "
_PLAN_FEEDBACK = r"Plan not approved\. User feedback:\s*"
_AFTER_FEEDBACK = "\n\nPlease update the plan based on this feedback"
# Each kind of event in the assistant's name is listed, since a new one may well be a message.
_NOT_SAID = frozenset(
    {
        "turn_start", "turn_end", "turn_retry", "intent", "idle", "usage", "reasoning",
        "reasoning_delta", "message_start", "message_delta", "streaming_delta", "tool_call_delta",
        "server_tool_progress",
    }
)  # fmt: skip
_FAMILIES = frozenset(
    {
        "abort", "auto_mode_switch", "capabilities", "command", "commands",
        "elicitation", "exit_plan_mode", "external_tool", "factory", "hook", "mcp", "mcp_app",
        "model", "pending_messages", "permission", "sampling", "session", "skill", "subagent",
        "system", "tool", "tool_search", "ui", "user_input",
    }
)  # fmt: skip


class _Data(Struct, rename="camel", gc=False):
    """The data of an event.

    Over a hundred event types share these names, so their values can be anything.
    """

    content: object = None
    source: object = None
    model: object = None
    context: object = None
    title: object = None
    summary: object = None
    parent_tool_call_id: object = None
    is_autopilot_continuation: object = None
    attachments: Raw = NULL
    tool_call_id: object = None
    tool_name: object = None
    arguments: Raw = NULL
    result: Raw = NULL
    error: object = None


class _Event(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    timestamp: Time = None
    agent_id: str | None = None
    data: _Data = field(default_factory=_Data)


class _State(State):
    questions: list[str] = field(default_factory=list)  # the calls that await an answer
    plans: list[str] = field(default_factory=list)  # those that await an approval


class CopilotParser(BaseParser[_State]):
    def is_document(self, name: str) -> bool:
        return name == "workspace.yaml"

    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        for event in records(_Event, chunk, complain):
            if event.type in ("user.message", "assistant.message"):
                self._turn(event)
            elif event.type in ("tool.execution_start", "tool.execution_complete"):
                self._dialog(event)
            elif event.type in ("session.start", "session.resume"):
                self._context(event)
            elif event.type == "session.title_changed" and isinstance(event.data.title, str):
                self.facts.title = event.data.title
            elif event.type == "session.task_complete" and not event.agent_id:
                self.say(event.id, "assistant", event.timestamp, text_of(event.data.summary))
            elif not _is_silent(event.type):
                count_unknown(self.facts, event.type)

    def document(self, name: str, data: bytes) -> None:
        """Take the session's name for its title, where it is a one-line YAML value."""
        lines = decode_text(data, guess_for=name).split("\n")
        pairs = dict(line.partition(": ")[::2] for line in lines)
        title = (pairs.get("name") or pairs.get("summary") or "").strip()
        if title[:1] == title[-1:] == "'":
            self.facts.title = title[1:-1].replace("''", "'") or None
        elif title[:1] == title[-1:] == '"':
            self.facts.title = title[1:-1].replace('\\"', '"') or None
        elif title and title[0] not in "|>'\"":
            self.facts.title = title

    def _turn(self, event: _Event) -> None:
        data, text = event.data, event.data.content
        if event.agent_id or data.parent_tool_call_id or not isinstance(text, str):
            return
        if event.type == "assistant.message":
            self.facts.model = data.model if isinstance(data.model, str) else self.facts.model
            self.say(event.id, "assistant", event.timestamp, text)
        elif (
            str(data.source or "user").partition("-")[0] in ("user", "command")
            and not data.is_autopilot_continuation
            and not is_wrapped(text, "system_notification")
        ):
            files = dictionaries(value_of(data.attachments))
            images = sum(str(file.get("mimeType")).startswith("image/") for file in files)
            self.say(event.id, "user", event.timestamp, with_images(text, images))

    def _dialog(self, event: _Event) -> None:
        """Say a presented plan, and the words that refuse a call or answer a question."""
        data, call = event.data, str(event.data.tool_call_id)
        words = words_after(dig(data.error, "message"), _REFUSAL)
        if event.type == "tool.execution_start":
            if data.tool_name == "ask_user":
                self.state.questions.append(call)
            elif data.tool_name == "exit_plan_mode":
                self.state.plans.append(call)
                plan = dig(value_of(data.arguments), "summary")
                self.say(event.id, "assistant", event.timestamp, text_of(plan))
        elif call in self.state.questions:
            self.state.questions.remove(call)
            words = words or words_after(dig(value_of(data.result), "content"), "User responded: ")
        elif call in self.state.plans:
            self.state.plans.remove(call)
            result = dig(value_of(data.result), "content") or dig(data.error, "message")
            words = words or words_after(result, _PLAN_FEEDBACK).partition(_AFTER_FEEDBACK)[0]
        self.say(event.id, "user", event.timestamp, words)

    def _context(self, event: _Event) -> None:
        facts, context = self.facts, event.data.context
        facts.started = facts.started or stored_time(event.timestamp)
        if isinstance(context, dict):
            if isinstance(directory := context.get("cwd"), str):
                facts.directory = facts.directory or directory
            if isinstance(branch := context.get("branch"), str):
                facts.enter_branch(branch)


def _is_silent(kind: str) -> bool:
    family, _, name = kind.partition(".")
    return name in _NOT_SAID if family == "assistant" else family in _FAMILIES


class CopilotReader(layout.FileReader):
    agent = "copilot"
    version = 3
    formats = "JSONL event logs"
    known_files = (
        "events.jsonl",
        "session-state/*.jsonl",
        "session-state/*/*/",
        "session.db",
        "session-store.db",
        "history-session-state/",
        "command-history-state.json",
        "installed-plugins/",
        "skills/",
        "pkg/",
        "logs/",
    )

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        logs = layout.find(scan, store, "session-state/*/events.jsonl", "session-state/*.jsonl")
        seen = set()
        for found in logs:
            path, folder = found[0], layout.parent(found[0])
            has_folder = layout.stem(path) == "events"
            session_id = os.path.basename(folder) if has_folder else layout.stem(path)
            if session_id not in seen:  # the flat file stays after a move into a folder
                seen.add(session_id)
                files = layout.Files().add("events.jsonl", found)
                files.add_present(scan, "workspace.yaml", os.path.join(folder, "workspace.yaml"))
                yield files.source(session_id, store, path)
        older = store / "history-session-state"
        if layout.names(scan, str(older), "*.json"):
            scan.needs_export(older, "sessions from before Copilot CLI's event log")

    def parser(self, checkpoint: bytes | None) -> Parser:
        return CopilotParser(_State, checkpoint)


READER = CopilotReader()
