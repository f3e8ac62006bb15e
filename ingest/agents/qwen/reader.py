"""Qwen Code: one JSONL log a session. Its first versions wrote Gemini CLI's documents."""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec import Raw, Struct

from cly.ingest import layout
from cly.ingest.activity.values import dig
from cly.ingest.agents.gemini.reader import (
    SESSION_ID,
    GeminiParser,
    Part,
    Parts,
    part_images,
    part_texts,
)
from cly.ingest.parsing import BaseParser, Content, State, Time, is_wrapped, records, texts
from cly.ingest.prose import dictionaries, offered_labels, paragraphs, typed_answer, with_images
from cly.ingest.reader import Complain, Parser, Source
from cly.ingest.records import NULL, count_unknown, value_of
from cly.ingest.scan import Scan

_TYPED_SUBTYPES = (None, "mid_turn_user_message", "realtime_message")
_INJECTED_TAGS = ("system-reminder", "qwen:user-prompt-submit-context")


class _Body(Struct, gc=False):
    parts: Parts = None
    content: Content = None

    def texts(self) -> list[str]:
        return part_texts(self.parts) or texts(self.content)


class _Payload(Struct, rename="camel", gc=False):
    display_text: str | None = None
    custom_title: str | None = None
    raw_command: str | None = None
    sent_to_model: bool | None = None


class _Fork(Struct, rename="camel", gc=False):
    session_id: str | None = None


class _Record(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    uuid: str | None = None
    timestamp: Time = None
    provenance: str | None = None
    cwd: str | None = None
    git_branch: str | None = None
    model: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    forked_from: _Fork | None = None
    message: _Body | None = None
    system_payload: _Payload | None = None
    tool_call_result: Raw = NULL


class _State(State):
    command: str | None = None  # the slash command whose expansion comes next
    labels: list[str] | None = None  # the choices of a question that awaits its answer


class QwenParser(BaseParser[_State]):
    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        facts = self.facts
        for record in records(_Record, chunk, complain):
            facts.directory = facts.directory or record.cwd
            facts.enter_branch(record.git_branch)
            if record.forked_from:
                facts.forked_from = record.forked_from.session_id
            if record.type == "system":
                self._note(record.system_payload or _Payload())
            elif record.type in ("user", "assistant"):
                self._turn(record)
            elif record.type != "tool_result":
                count_unknown(facts, record.type)
            elif self.state.labels is not None:
                self._answer(record, self.state.labels)

    def _answer(self, record: _Record, labels: list[str]) -> None:
        shown = dig(value_of(record.tool_call_result), "resultDisplay")
        if dig(shown, "type") == "ask_user_question_answers":
            answers = (each.get("answer") for each in dictionaries(dig(shown, "answers")))
            words = paragraphs(typed_answer(answer, labels) for answer in answers)
            self.say(record.uuid, "user", record.timestamp, words)

    def _plans(self, parts: Parts) -> list[object]:
        """Return the plans that an answer presents, and note the choices that it offers."""
        listed = parts if isinstance(parts, list) else ()
        calls = [part.function_call for part in listed if isinstance(part, Part)]
        plans = []
        for call in filter(None, calls):
            if call.name == "ask_user_question":
                self.state.labels = offered_labels(dig(value_of(call.args), "questions"))
            elif call.name == "exit_plan_mode":
                plans.append(dig(value_of(call.args), "plan"))
        return plans

    def document(self, name: str, data: bytes) -> None:
        older = GeminiParser(None)
        older.state.facts = older.facts = self.facts
        older.document(name, data)
        for message in older.finish():
            self.say(message.id, message.role, message.time, message.content)

    def _note(self, payload: _Payload) -> None:
        self.facts.title = payload.custom_title or self.facts.title
        if payload.sent_to_model is not None:
            self.state.command = payload.raw_command if payload.sent_to_model else None

    def _turn(self, record: _Record) -> None:
        if not record.message or record.is_sidechain or record.is_meta:
            return
        command, self.state.command = self.state.command, None
        found = record.message.texts()
        if record.type == "assistant":
            self.facts.model = record.model or self.facts.model
            joint = "" if record.message.parts else "\n\n"
            said = paragraphs([joint.join(found), *self._plans(record.message.parts)])
            self.say(record.uuid, "assistant", record.timestamp, said)
        elif record.provenance in (None, "real_user") and record.subtype in _TYPED_SUBTYPES:
            shown = record.system_payload.display_text if record.system_payload else None
            typed = "\n".join([text for text in found if not is_wrapped(text, *_INJECTED_TAGS)])
            typed = with_images(command or shown or typed, part_images(record.message.parts))
            self.say(record.uuid, "user", record.timestamp, typed)
            self.state.labels = None


class QwenReader(layout.FileReader):
    agent = "qwen"
    version = 2
    formats = "JSONL and JSON chats"
    known_files = (
        "chats/*.json*",
        "chats/archive/",
        "subagents/",
        "file-history/",
        "todos/",
        "debug/",
        "logs.json",
        "checkpoint*.json",
        "checkpoints/",
        "tool-outputs/",
        "extensions/",
        "skills/",
        "history/",
    )

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        patterns = ("projects/*/chats/*.jsonl", "projects/*/chats/archive/*.jsonl")
        for found in layout.find(scan, store, *patterns, "tmp/*/chats/session-*.json"):
            path = found[0]
            if path.endswith(".json"):
                session_id = layout.header(scan, found, SESSION_ID) or layout.stem(path)
                yield layout.Files().add("chat.json", found).source(session_id, store, path)
                continue
            session_id = layout.stem(path)
            if "." in session_id:  # a ledger that lies beside its chat
                continue
            project = layout.parent(path, 3 if layout.parent(path).endswith("archive") else 2)
            files = layout.Files().add("chat.jsonl", found)
            files.add_folder(scan, "subagents", os.path.join(project, "subagents", session_id))
            yield files.source(session_id, store, path)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return QwenParser(_State, checkpoint)


READER = QwenReader()
