"""Cline: sessions of its CLI and tasks of its editor extension, each a rewritten document."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Raw, Struct

from cly.ingest import layout
from cly.ingest.activity.values import dig, flattened, word
from cly.ingest.agents.cline import tasks
from cly.ingest.parsing import State, Time, decode_document
from cly.ingest.prose import typed_answer, with_images
from cly.ingest.reader import Parser, Source
from cly.ingest.records import NULL, count_unknown, value_of
from cly.ingest.scan import Found, Scan
from cly.store.system.times import stored_time

_MESSAGES = ".messages.json"
_INJECTED_STARTS = ("[TASK RESUMPTION]", "The user approved switching to act mode. Continue with")
_DISMISSED = "[User dismissed the question]"


class _Metadata(Struct, rename="camel", gc=False):
    title: str | None = None
    kind: str | None = None
    display_role: str | None = None
    user_run_span: int | None = None


class _Manifest(Struct):
    cwd: str | None = None
    model: str | None = None
    started_at: Time = None
    metadata: _Metadata | None = None


class _Block(Struct, gc=False):
    type: str | None = "text"
    text: str | None = None
    id: object = None
    name: object = None
    input: Raw = NULL
    tool_use_id: object = None
    is_error: object = None
    content: Raw = NULL


class _Turn(Struct, gc=False):
    id: str | None = None
    role: str = ""
    ts: Time = None
    content: str | list[_Block] | None = None
    metadata: _Metadata | None = None


class _Conversation(Struct):
    messages: list[_Turn]


class ClineParser(tasks.TaskParser[State]):
    def document(self, name: str, data: bytes) -> None:
        if name == "manifest.json":
            manifest, facts = self.details(name, data, _Manifest), self.facts
            facts.directory, facts.model = manifest.cwd, manifest.model
            facts.started = stored_time(manifest.started_at)
            facts.title = manifest.metadata.title if manifest.metadata else None
        elif name == "messages.json":
            questions: dict[str, list[str]] = {}
            for turn in decode_document(data, _Conversation).messages:
                blocks = (
                    [_Block(text=turn.content)] if isinstance(turn.content, str) else turn.content
                )
                self._turn(turn, blocks or [])
                for block in blocks or ():
                    self._dialog(turn, block, questions)
        else:
            super().document(name, data)

    def _dialog(self, turn: _Turn, block: _Block, questions: dict[str, list[str]]) -> None:
        """Say a completion's summary and a typed answer. `questions` has the choices, by call."""
        if block.type == "tool_use" and block.name == "submit_and_exit":
            summary = word(value_of(block.input), "summary")
            self.say(f"{turn.id}/{block.id}", "assistant", turn.ts, summary)
        elif block.type == "tool_use" and block.name == "ask_question":
            options = dig(value_of(block.input), "options")
            questions[str(block.id)] = list(map(str, options)) if isinstance(options, list) else []
        elif block.tool_use_id and str(block.tool_use_id) in questions and not block.is_error:
            labels = [*questions.pop(str(block.tool_use_id)), _DISMISSED]
            words = typed_answer(flattened(value_of(block.content)), labels)
            self.say(f"{turn.id}/{block.tool_use_id}", "user", turn.ts, words)

    def _turn(self, turn: _Turn, blocks: list[_Block]) -> None:
        marks = turn.metadata or _Metadata()
        text = "\n\n".join([block.text for block in blocks if block.text and block.type == "text"])
        # Basic compaction marks the first prompt and leaves its text as it was typed.
        if marks.kind != "compaction" and (
            marks.kind
            or marks.user_run_span == 0
            or marks.display_role in ("system", "status", "error")
        ):
            return
        if turn.role == "assistant":
            self.say(turn.id, "assistant", turn.ts, text)
        elif turn.role == "user" and not (typed := _typed(text)).startswith(_INJECTED_STARTS):
            images = sum(block.type == "image" for block in blocks)
            self.say(turn.id, "user", turn.ts, with_images(typed, images))
        elif turn.role not in ("user", "system", "tool"):
            count_unknown(self.facts, turn.role)


def _typed(text: str) -> str:
    text = re.sub(r"<mode_notice>[^<]*</mode_notice>", "", text).strip()
    if command := re.match(r'<user_command slash="([^"]*)">', text):
        return f"/{command[1]} {text.rpartition('</user_command>')[2].strip()}"
    if wrapper := re.match(r"<user_input\b[^>]*>", text):
        inner, closed, _ = text[wrapper.end() :].rpartition("</user_input>")
        return inner.strip() if closed else text
    return text


class ClineReader(layout.FileReader):
    agent = "cline"
    version = 3
    formats = "JSON sessions and tasks"
    known_files = ("sessions/*/*.json", "db/", "logs/", "workspaces/", *tasks.KNOWN_FILES)

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        top = store / "data" if (store / "data").is_dir() else store
        folders: dict[str, dict[str, Found]] = {}
        for found in layout.find(scan, top, f"sessions/*/*{_MESSAGES}"):
            folder, name = os.path.split(found[0])
            folders.setdefault(folder, {})[name] = found
        for folder, present in folders.items():
            session_id = os.path.basename(folder)
            if not (main := present.pop(session_id + _MESSAGES, None)):
                scan.needs_export(folder, "its main message file is missing")
                continue
            manifest = os.path.join(folder, f"{session_id}.json")
            files = layout.Files().add_present(scan, "manifest.json", manifest)
            files.add("messages.json", main)
            for name, found in present.items():
                files.add(f"subagents/{name}", found)
            yield files.source(session_id, store, main[0])
        yield from tasks.task_sources(scan, store, top)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return ClineParser(State, checkpoint)


READER = ClineReader()
