"""Antigravity, editor and CLI: the transcript that it writes beside its own binary store."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Raw, Struct, field

from cly.ingest import layout
from cly.ingest.activity.values import items
from cly.ingest.parsing import BaseParser, State, Time, between, records
from cly.ingest.prose import paragraphs, typed_answer
from cly.ingest.reader import Complain, Parser, Source
from cly.ingest.records import NULL, count_unknown, value_of
from cly.ingest.scan import Found, Scan, stamp

_LOGS = "brain/*/.system_generated/logs"


class _Step(Struct, gc=False):
    step_index: int | None = None
    source: str = ""
    type: str | None = None
    created_at: Time = None
    content: str | None = None
    tool_calls: Raw = NULL


class _State(State):
    labels: list[str] = field(default_factory=list)  # the choices of the last questions


class _Prompt(Struct, rename="camel"):
    conversation_id: str = ""
    workspace: str = ""


class AntigravityParser(BaseParser[_State]):
    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        for step in records(_Step, chunk, complain):
            # Going back in a conversation uses its step numbers again.
            identity = None if step.step_index is None else f"{step.step_index}@{step.created_at}"
            if step.source == "USER_EXPLICIT" and step.type in (None, "USER_INPUT"):
                self.say(identity, "user", step.created_at, _typed(step.content or ""))
            elif step.source == "MODEL" and step.type in (None, "PLANNER_RESPONSE"):
                self.say(identity, "assistant", step.created_at, step.content)
                if b'"ask_question"' in bytes(step.tool_calls):
                    self.state.labels = _choices(value_of(step.tool_calls))
            elif step.type == "ASK_QUESTION" and self.state.labels:
                answers = re.split(r"(?m)^A\d+: ", step.content or "")[1:]
                typed = (typed_answer(each.strip(), self.state.labels) for each in answers)
                self.say(identity, "user", step.created_at, paragraphs(typed))
            elif not step.source.startswith(("MODEL", "SYSTEM", "USER_")):
                count_unknown(self.facts, step.source)


def _choices(calls: object) -> list[str]:
    questions = (each for call in items(calls) for each in items(call, "args", "questions"))
    options = (each.get("options") for each in questions)
    return [str(label) for each in options if isinstance(each, list) for label in each]


def _typed(content: str) -> str:
    request = between(content, "USER_REQUEST")
    text = (content if request is None else request).rstrip()
    for tag in ("USER_SETTINGS_CHANGE", "ADDITIONAL_METADATA"):
        if text.endswith(f"</{tag}>") and f"<{tag}>" in text:
            text = text.rpartition(f"<{tag}>")[0].rstrip()
    return text


class AntigravityReader(layout.FileReader):
    agent = "antigravity"
    version = 2
    formats = "JSONL transcripts"
    known_files = (
        "brain/*/",
        "conversations/",
        "history.jsonl",
        "conversation_summaries.db",
        "implicit/",
        "code_tracker/",
        "browser_recordings/",
        "scratch/",
        "playground/",
        "knowledge/",
        "cache/",
        "log/",
    )

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        # The full transcript, where there is one, comes last and wins.
        logs = layout.find(
            scan, store, f"{_LOGS}/transcript.jsonl", f"{_LOGS}/transcript_full.jsonl"
        )
        by_id = {os.path.basename(layout.parent(found[0], 3)): found for found in logs}
        workspaces = _workspaces(scan, logs[0]) if logs else {}
        for session_id, found in by_id.items():
            files = layout.Files(workspaces.get(session_id)).add("transcript.jsonl", found)
            yield files.source(session_id, store, found[0])
        binary = store / "conversations"
        stored = [name for name in layout.names(scan, str(binary)) if name.endswith((".pb", ".db"))]
        if missing := {layout.stem(name) for name in stored} - by_id.keys():
            why = f"no transcript, only an unpublished binary form, for {len(missing)} of its chats"
            scan.needs_export(binary, why)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return AntigravityParser(_State, checkpoint)


def _workspaces(scan: Scan, log: Found) -> dict[str, str]:
    """Return each conversation's workspace, by its id.

    Only the CLI's prompt history says where a conversation took place.
    """
    path = os.path.join(layout.parent(log[0], 5), "history.jsonl")

    def read() -> dict[str, str]:
        prompts = records(_Prompt, Path(path).read_bytes(), lambda _index, _cause: None)
        return {prompt.conversation_id: prompt.workspace for prompt in reversed(prompts)}

    try:
        status = scan.regular(path)
        return scan.remember(path, stamp(status), dict[str, str], read) if status else {}
    except OSError:
        return {}


READER = AntigravityReader()
