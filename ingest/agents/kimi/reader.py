"""Kimi: the wire log of Kimi Code, and the store layout that it shares with kimi-cli."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Raw, Struct, field

from cly.ingest import layout
from cly.ingest.activity.values import dig
from cly.ingest.agents.kimi.kimi_cli import INJECTED_TAGS, KimiCliParser, images_in
from cly.ingest.dialogs import typed_answers, words_after
from cly.ingest.parsing import Content, Time, is_wrapped, records, texts
from cly.ingest.prose import offered_labels, with_images
from cly.ingest.reader import Complain, Parser, Source
from cly.ingest.records import NULL, count_unknown, text_of, value_of
from cly.ingest.scan import Found, Scan
from cly.store.system.times import stored_time

_MAIN_WIRE = "main.jsonl"
_REFUSAL = (
    r'Tool "[^"]*" was not run because the user rejected the approval request\. Reason: '
    r"|User rejected the plan\. Feedback:\n"
)
_FAMILIES = frozenset(
    {
        "agent", "compaction", "config", "context", "cron", "file_history", "forked",
        "full_compaction", "goal", "hook", "interaction", "llm", "mcp", "metadata",
        "micro_compaction", "permission", "plan", "plan_mode", "plugin", "plugin_command",
        "profile", "prompt", "runtime", "session", "shell", "skill", "subagent", "swarm_mode",
        "task", "token_counting", "tool", "tools", "tower", "tower_mode", "turn", "usage",
    }
)  # fmt: skip


class _Origin(Struct, rename="camel", gc=False):
    kind: str = "user"
    trigger: str | None = None
    skill_name: str | None = None
    skill_args: str | None = None
    plugin_id: str | None = None
    command_name: str | None = None
    command_args: str | None = None
    skill_activations: list[object] = []


class _Body(Struct, gc=False):
    role: str = ""
    id: str | None = None
    content: Content = None
    origin: _Origin | None = None


class _Part(Struct, gc=False):
    type: str = ""
    text: str | None = None


class _Event(Struct, rename="camel", gc=False):
    type: str = ""
    uuid: str | None = None
    part: _Part | None = None
    tool_call_id: object = None
    name: object = None
    args: Raw = NULL
    display: Raw = NULL
    result: Raw = NULL


class _Record(Struct, gc=False):
    type: str = ""
    time: Time = None
    message: _Body | str | None = None
    event: _Event | str | None = None
    model: object = None


class _Details(Struct, rename="camel"):
    """`state.json`, of either tool."""

    title: str | None = None
    cwd: str | None = None
    work_dir: str | None = None
    created_at: Time = None
    forked_from: str | None = None
    custom_title: str | None = field(default=None, name="custom_title")


class _WorkDir(Struct):
    path: str = ""


class _Index(Struct):
    work_dirs: list[_WorkDir] = []


class KimiParser(KimiCliParser):
    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        if name != _MAIN_WIRE:
            super().lines(name, chunk, complain)
            return
        for record in records(_Record, chunk, complain):
            if record.type == "context.append_message" and isinstance(record.message, _Body):
                self._appended(record.message, record.time)
            elif record.type == "context.append_loop_event" and isinstance(record.event, _Event):
                self._streamed(record.event, record.time)
            elif record.type == "llm.request" and isinstance(record.model, str):
                self.facts.model = record.model
            elif record.type.partition(".")[0] not in _FAMILIES:
                count_unknown(self.facts, record.type)

    def document(self, name: str, data: bytes) -> None:
        details, facts = self.details(name, data, _Details), self.facts
        title = details.custom_title or details.title
        facts.title = None if title == "New Session" else title
        facts.directory = details.cwd or details.work_dir or facts.directory
        facts.started, facts.forked_from = stored_time(details.created_at), details.forked_from

    def _appended(self, body: _Body, time: Time) -> None:
        origin, found = body.origin or _Origin(), texts(body.content)
        if origin.trigger == "user-slash":
            command = f"/skill:{origin.skill_name} {origin.skill_args or ''}"
            if origin.command_name:
                command = f"/{origin.plugin_id}:{origin.command_name} {origin.command_args or ''}"
            self.say(body.id, "user", time, command)
        elif origin.kind == "user" and body.role == "user":
            own = found[len(origin.skill_activations) :]  # each skill's text comes first
            typed = [text for text in own if not is_wrapped(text, *INJECTED_TAGS)]
            self.say(body.id, "user", time, with_images("\n".join(typed), images_in(body.content)))
        elif origin.kind == "user" and body.role == "assistant":
            self.say(body.id, "assistant", time, "".join(found))

    def _streamed(self, event: _Event, time: Time) -> None:
        if event.type in ("step.begin", "step.end"):
            self.release()
        elif event.part and event.part.type == "text" and event.part.text:
            self.reply(event.uuid, time, event.part.text)
        elif event.name == "AskUserQuestion":
            labels = offered_labels(dig(value_of(event.args), "questions"))
            self.state.questions[str(event.tool_call_id)] = labels
        elif event.name == "ExitPlanMode":
            self.say(event.uuid, "assistant", time, text_of(dig(value_of(event.display), "plan")))
        elif event.type == "tool.result":
            call, output = str(event.tool_call_id), dig(value_of(event.result), "output")
            words = words_after(output, _REFUSAL)
            if call in self.state.questions:
                words = typed_answers(output, self.state.questions.pop(call))
            self.say(f"{call}/{time}", "user", time, words)


class KimiReader(layout.FileReader):
    agent = "kimi"
    version = 3
    formats = "JSONL wire logs and contexts"
    known_files = (
        "wire*.jsonl",
        "context*.jsonl",
        "state.json",
        "sessions/*/*.jsonl",
        "agents/*/",
        "subagents/",
        "tasks/",
        "session_index.jsonl",
        "user-history/",
        "plugins/",
        "skills/",
        "logs/",
        "telemetry/",
    )

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        top = str(store if store.is_dir() else store.parent)
        patterns = ("*.jsonl", "agents/main/*.jsonl")
        folders: dict[str, list[Found]] = {}
        for found in layout.find(scan, top, *[f"sessions/*/*/{end}" for end in patterns]):
            folder = layout.parent(found[0])
            if folder.endswith(os.path.join("agents", "main")):
                folder = layout.parent(folder, 2)
            folders.setdefault(folder, []).append(found)
        for folder, logs in folders.items():
            if chosen := _conversation(scan, folder, logs):
                files = _session(scan, folder, logs, chosen)
                yield files.source(os.path.basename(folder), store, list(chosen.values())[-1][0])
        for found in layout.below(scan, str(store), "sessions", "*", "*.jsonl"):
            if not re.search(r"_(sub_)?\d+\.jsonl$", found[0]):  # before sessions had folders
                files = layout.Files(_work_dir(scan, layout.parent(found[0])))
                yield files.add("context.jsonl", found).source(
                    layout.stem(found[0]), store, found[0]
                )

    def parser(self, checkpoint: bytes | None) -> Parser:
        return KimiParser(checkpoint)


def _conversation(scan: Scan, folder: str, logs: list[Found]) -> dict[str, Found]:
    """Return the files to parse. A wire log is never compacted, so it comes before a context."""
    by_name = {os.path.basename(found[0]): found for found in logs}
    if wire := by_name.get("wire.jsonl"):
        if layout.parent(wire[0]) != folder:
            return {_MAIN_WIRE: wire}
        if layout.header(scan, wire, '"(TurnBegin)"'):
            return {"wire.jsonl": wire}
    rotated = [name for name in by_name if re.fullmatch(r"context_\d+\.jsonl", name)]
    order = [*sorted(rotated, key=lambda name: (len(name), name)), "context.jsonl"]
    contexts = {name: by_name[name] for name in order if name in by_name}
    return contexts or ({"wire.jsonl": wire} if wire else {})


def _session(scan: Scan, folder: str, logs: list[Found], chosen: dict[str, Found]) -> layout.Files:
    files = layout.Files(_work_dir(scan, layout.parent(folder)))
    for name, found in chosen.items():
        files.add(name, found)
    files.add_present(scan, "state.json", os.path.join(folder, "state.json"))
    for found in logs:
        if found not in chosen.values():
            files.add(f"other/{os.path.basename(found[0])}", found)
    agents = os.path.join(folder, "agents")
    for name in layout.names(scan, agents):
        if name != "main":
            files.add_folder(scan, f"subagents/{name}", os.path.join(agents, name))
    return files.add_folder(scan, "subagents", os.path.join(folder, "subagents"))


def _work_dir(scan: Scan, group: str) -> str | None:
    """Return the directory of a group of sessions.

    kimi-cli names a group of sessions by the MD5 of a path in `kimi.json`.
    """
    index = layout.lookup(scan, os.path.join(layout.parent(group, 2), "kimi.json"), _Index)
    for entry in index.work_dirs:
        from hashlib import md5

        if group.endswith(md5(entry.path.encode(), usedforsecurity=False).hexdigest()):
            return entry.path
    return None


READER = KimiReader()
