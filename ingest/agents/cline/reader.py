"""Cline: sessions of its CLI and tasks of its editor extension, each a rewritten document."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct, field

from cly.ingest import layout
from cly.ingest.parsing import BaseParser, Content, State, Time, decode_document, texts
from cly.ingest.reader import Parser, Source
from cly.ingest.scan import Found, Scan
from cly.store.errors import ClyError
from cly.store.system.times import stored_time

_EDITORS = ("Code", "Code - Insiders", "VSCodium", "Cursor", "Windsurf")
_EXTENSION = "globalStorage/saoudrizwan.claude-dev"
_MESSAGES = ".messages.json"
_API_HISTORY = "api_conversation_history.json"
_INJECTED_STARTS = ("[TASK RESUMPTION]", "The user approved switching to act mode. Continue with")
_SPOKEN_ASKS = ("followup", "plan_mode_respond", "act_mode_respond", "completion_result")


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


class _Turn(Struct, gc=False):
    id: str | None = None
    role: str = ""
    ts: Time = None
    content: Content = None
    metadata: _Metadata | None = None


class _Conversation(Struct):
    messages: list[_Turn]


class _Shown(Struct, gc=False):
    """One entry of the extension's chat view."""

    ts: int | None = None
    say: str | None = None
    ask: str | None = None
    text: str | None = None


class _Asked(Struct):
    question: str = ""
    response: str = ""


class _Task(Struct):
    id: str = ""
    directory: str | None = field(default=None, name="cwdOnTaskInitialization")


class ClineParser(BaseParser[State]):
    def document(self, name: str, data: bytes) -> None:
        if name == "manifest.json":
            manifest, facts = self.details(name, data, _Manifest), self.facts
            facts.directory, facts.model = manifest.cwd, manifest.model
            facts.started = stored_time(manifest.started_at)
            facts.title = manifest.metadata.title if manifest.metadata else None
        elif name == "messages.json":
            for turn in decode_document(data, _Conversation).messages:
                self._turn(turn)
        else:
            seen = Counter[int | None]()  # entries can share a millisecond
            for shown in decode_document(data, list[_Shown]):
                is_first = not seen
                seen[shown.ts] += 1
                self._shown(shown, f"{shown.ts}.{seen[shown.ts]}", is_first)

    def _turn(self, turn: _Turn) -> None:
        marks, text = turn.metadata or _Metadata(), "\n\n".join(texts(turn.content))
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
            self.say(turn.id, "user", turn.ts, typed)

    def _shown(self, shown: _Shown, identity: str, is_first: bool) -> None:
        text = shown.text or ""
        if shown.say in ("task", "user_feedback") or (is_first and shown.say == "text"):
            self.say(identity, "user", shown.ts, text)
        elif shown.say in ("text", "completion_result") or shown.ask in _SPOKEN_ASKS:
            said = _unpacked(text) if shown.ask else text
            self.say(identity, "assistant", shown.ts, said.removesuffix("HAS_CHANGES"))


def _typed(text: str) -> str:
    text = re.sub(r"<mode_notice>[^<]*</mode_notice>", "", text).strip()
    if command := re.match(r'<user_command slash="([^"]*)">', text):
        return f"/{command[1]} {text.rpartition('</user_command>')[2].strip()}"
    if wrapper := re.match(r"<user_input\b[^>]*>", text):
        inner, closed, _ = text[wrapper.end() :].rpartition("</user_input>")
        return inner.strip() if closed else text
    return text


def _unpacked(text: str) -> str:
    try:
        asked = decode_document(text.encode(), _Asked)
    except ClyError:
        return text
    return asked.question or asked.response


class ClineReader(layout.FileReader):
    agent = "cline"
    formats = "JSON sessions and tasks"

    def stores(self, env: Mapping[str, str]) -> Sequence[Path]:
        root = layout.chosen(env, self.variable) or layout.home(env) / ".cline"
        data = layout.chosen(env, "CLINE_DATA_DIR") or root / "data"
        sessions = layout.chosen(env, "CLINE_SESSION_DATA_DIR")
        editors = [layout.editor_data(env, editor) / _EXTENSION for editor in _EDITORS]
        editors.append(layout.home(env) / ".vscode-server/data/User" / _EXTENSION)
        return [data, *filter(None, [sessions]), *filter(os.path.isdir, editors)]

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        top = store / "data" if (store / "data").is_dir() else store
        patterns = (
            f"sessions/*/*{_MESSAGES}",
            "tasks/*/ui_messages.json",
            f"tasks/*/{_API_HISTORY}",
        )
        folders: dict[str, dict[str, Found]] = {}
        for found in layout.find(scan, top, *patterns):
            folder, name = os.path.split(found[0])
            folders.setdefault(folder, {})[name] = found
        directories: dict[str, str | None] | None = None
        for folder, present in folders.items():
            session_id = os.path.basename(folder)
            if main := present.pop(session_id + _MESSAGES, None):
                manifest = os.path.join(folder, f"{session_id}.json")
                files = layout.Files().add_present(scan, "manifest.json", manifest)
                files.add("messages.json", main)
            elif main := present.pop("ui_messages.json", None):
                if directories is None:
                    index = os.path.join(layout.parent(folder, 2), "state", "taskHistory.json")
                    directories = {
                        t.id: t.directory for t in layout.lookup(scan, index, list[_Task])
                    }
                files = layout.Files(directories.get(session_id)).add("ui_messages.json", main)
            else:
                scan.needs_export(folder, "its main message file is missing")
                continue
            for name, found in present.items():
                files.add(f"{'other' if name == _API_HISTORY else 'subagents'}/{name}", found)
            yield files.source(session_id, store, main[0])

    def parser(self, checkpoint: bytes | None) -> Parser:
        return ClineParser(State, checkpoint)


READER = ClineReader()
