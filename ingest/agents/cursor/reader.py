"""Cursor: chats in the editor's database, and the agent's transcripts in JSONL or plain text."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from msgspec import Raw, Struct, field

from cly.ingest import layout
from cly.ingest.activity.values import decoded, dig, word
from cly.ingest.agents.cursor import editor
from cly.ingest.parsing import BaseParser, State, Time, between, digest, records
from cly.ingest.prose import dictionaries, marked_images, paragraphs, with_images
from cly.ingest.reader import Archive, Complain, Parser, Source, SourceFile
from cly.ingest.records import NULL, count_unknown, value_of
from cly.ingest.scan import Scan
from cly.store.system.encoding import decode_text
from cly.store.system.times import parse_time, stored_time

_TRANSCRIPTS = [
    f"projects/*/agent-transcripts/{name}" for name in ("*.txt", "*/*.txt", "*.jsonl", "*/*.jsonl")
]
_TIMESTAMP = r"<timestamp>\w+, ([^<(]{1,40}) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)</timestamp>"
_CONTEXT = r"\A(?:\s*(?:\[Image\]|<timestamp>[^<]*</timestamp>|<image_files>.*?</image_files>))+"
# Reasoning and tool blocks: a marker, then indented lines.
_TEXT_BLOCKS = r"(?m)^\[(?:Thinking|Tool call|Tool result)\].*\n(?:[ \t].*\n|\n)*"


class _Named(Struct, rename="camel", gc=False):
    """Any of the small objects that hold one fact."""

    model_name: str | None = None
    parent_composer_id: str | None = None
    fs_path: str | None = None
    uri: "_Named | str | None" = None


class _Tool(Struct, rename="camel", gc=False):
    name: object = None
    params: Raw = NULL
    raw_args: Raw = NULL


class _Value(Struct, rename="camel", gc=False):
    """A chat, or one bubble of it."""

    bubble_id: str | None = None
    type: int | str | None = None
    text: str | None = None
    raw_text: str | None = None
    created_at: Time = None
    timestamp: Time = None
    images: Raw = NULL
    context: Raw = NULL
    tool_former_data: _Tool | None = None
    is_thought: bool | None = None
    is_simulated_msg: bool | None = None
    workspace_project_dir: str | None = None
    name: str | None = None
    last_updated_at: Time = None
    conversation: "list[_Value] | None" = None
    full_conversation_headers_only: "list[_Value] | None" = None
    model_config: _Named | None = None
    subagent_info: _Named | None = None
    workspace_identifier: _Named | None = None


class _Row(Struct, gc=False):
    key: str
    value: _Value | None


class _Line(Struct, gc=False):
    row: _Row


class _Block(Struct, gc=False):
    type: str | None = "text"
    text: str | None = None
    name: object = None
    input: Raw = NULL


class _Body(Struct, gc=False):
    content: str | list[_Block] | None = None


class _Turn(Struct, gc=False):
    role: str = ""
    type: str = ""
    message: _Body | str | None = None


class _Trust(Struct, rename="camel"):
    workspace_path: str | None = None


class _State(State):
    listed: set[str | None] = field(default_factory=set)
    digests: set[int] = field(default_factory=set)


class CursorParser(BaseParser[_State]):
    def is_document(self, name: str) -> bool:
        return name == "transcript.txt"

    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        if name == "rows.jsonl":
            for line in records(_Line, chunk, complain):
                if line.row.value and line.row.key.startswith("composerData:"):
                    self._chat(line.row.value)
                elif line.row.value:
                    self._bubble(line.row.key.rpartition(":")[2], line.row.value)
            return
        for turn in records(_Turn, chunk, complain):
            if isinstance(turn.message, _Body):
                self._blocks(turn.role, turn.message.content or [])
            elif turn.type != "turn_ended":
                count_unknown(self.facts, turn.type)

    def document(self, name: str, data: bytes) -> None:
        pieces = re.split(r"(?m)^(user|assistant):\n", decode_text(data, guess_for=name) + "\n")
        for role, text in zip(pieces[1::2], pieces[2::2], strict=True):
            self._turn(role, text if role == "user" else re.sub(_TEXT_BLOCKS, "", text))

    def _blocks(self, role: str, content: str | list[_Block]) -> None:
        blocks = [_Block(text=content)] if isinstance(content, str) else content
        texts = [block.text for block in blocks if block.text and block.type == "text"]
        self._turn(role, "\n\n".join(texts), sum(block.type == "image" for block in blocks))
        for block in blocks:
            if block.name == "CreatePlan":
                self.say(None, "assistant", None, _plan(block.input))

    def _turn(self, role: str, text: str, images: int = 0) -> None:
        if role == "user":
            self.say(None, "user", _prompt_time(text), _typed(text, images))
        elif role == "assistant":  # The mark stands for reasoning that was left out.
            self.say(None, "assistant", None, text.rstrip().removesuffix("[REDACTED]"))
        else:
            count_unknown(self.facts, role)

    def _chat(self, chat: _Value) -> None:
        facts, nothing = self.facts, _Named()
        facts.title, facts.model = chat.name or None, (chat.model_config or nothing).model_name
        facts.started, facts.updated = (
            stored_time(chat.created_at),
            stored_time(chat.last_updated_at),
        )
        facts.subagent_of = (chat.subagent_info or nothing).parent_composer_id
        if isinstance(folder := (chat.workspace_identifier or nothing).uri, _Named):
            facts.directory = folder.fs_path or facts.directory
        shown = [*(chat.full_conversation_headers_only or ()), *(chat.conversation or ())]
        self.state.listed = {bubble.bubble_id for bubble in shown}
        for bubble in chat.conversation or ():
            self._bubble(bubble.bubble_id, bubble)

    def _bubble(self, identity: str | None, bubble: _Value) -> None:
        self.facts.directory = self.facts.directory or bubble.workspace_project_dir
        if bubble.type not in (1, 2):
            count_unknown(self.facts, f"bubble {bubble.type}")
        elif not (bubble.is_thought or bubble.is_simulated_msg):
            time, text = bubble.created_at or bubble.timestamp, _shown(bubble)
            mark, state = digest(str(bubble.type), text), self.state
            # A bubble that the chat no longer lists is an abandoned branch, or a mere copy.
            if identity in state.listed or not state.listed or mark not in state.digests:
                state.digests.add(mark)
                self.say(identity, "user" if bubble.type == 1 else "assistant", time, text)


def _shown(bubble: _Value) -> str:
    """Return a bubble's text, with a prompt's images or the plan that an answer presents."""
    text, tool = bubble.text or bubble.raw_text or "", bubble.tool_former_data
    if bubble.type == 1:
        selected = dig(value_of(bubble.context), "selectedImages")
        return with_images(text, len(dictionaries(value_of(bubble.images) or selected)))
    if tool and tool.name == "create_plan":
        return paragraphs([text, _plan(tool.params) or _plan(tool.raw_args)])
    return text


def _plan(arguments: Raw) -> str:
    """Return the plan in a call's arguments, which the editor stores as JSON within a string."""
    return word(decoded(value_of(arguments)), "plan")


def _typed(text: str, images: int) -> str:
    """Return a transcript's prompt without the context that Cursor puts before it."""
    context, query = text.partition("<user_query>")[0], between(text, "user_query")
    if query is None:
        query = re.sub(_CONTEXT, "", text, flags=re.DOTALL)
        context = text.removesuffix(query)
    listed = re.findall(r"(?m)^\d+\. ", between(context, "image_files") or "")
    marks = marked_images("".join(re.findall(r"(?m)^\[Image\].*", context)))
    return with_images(query, max(images, len(listed), marks, "<image_files>" in context))


def _prompt_time(text: str) -> str | None:
    """Return a prompt's time from its tag.

    The tag looks like `<timestamp>Tuesday, Jul 21, 2026, 1:11 PM (UTC+3)</timestamp>`.
    """
    tag = re.search(_TIMESTAMP, text.partition("<user_query>")[0])
    if not tag:
        return None
    try:
        return parse_time(f"{tag[1]} {tag[2] or '+'}{tag[3] or '0':0>2}:{tag[4] or '00'}")
    except ValueError:
        return None


class CursorReader(layout.FileReader):
    agent = "cursor"
    version = 2
    formats = "SQLite, JSONL and text transcripts"
    known_files: tuple[str, ...] = (
        "state.vscdb*",
        "globalStorage/*/",
        "workspaceStorage/",
        "History/",
        "chats/",
    )
    known_files += ("projects/*/*/", "extensions/", "worktrees/", "ai-tracking/", "plugins/")

    def __init__(self) -> None:
        # The editor also writes its chats as transcripts, which lack ids and times.
        self._in_editor: dict[Scan, set[str]] = {}  # for the latest scan only

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        top = store / "User" if (store / "User/globalStorage").is_dir() else store
        sources: list[Source] = []
        for path, _ in layout.find(scan, top, "globalStorage/state.vscdb"):
            sources += editor.discover(scan, str(store), path)
        in_editor = self._in_editor.get(scan, set())
        self._in_editor = {scan: in_editor}
        for source in sources:
            in_editor.update([source.session_id, *source.related[1:]])
        # Which chats the editor has is not known now, and a second reading would be a second side.
        if any(problem.code == "source-locked" for problem in scan.problems):
            return sources
        return sources or list(self._transcripts(store, scan))

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        if not source.path.endswith(".vscdb"):
            return super().files(source, archive)
        directory, *children = source.related
        rows = partial(editor.native, source.path)
        return [
            *layout.directory_file(directory),
            SourceFile("rows.jsonl", produce=partial(rows, source.session_id), parsed=True),
            *[SourceFile(f"subagents/{one}.jsonl", produce=partial(rows, one)) for one in children],
        ]

    def parser(self, checkpoint: bytes | None) -> Parser:
        return CursorParser(_State, checkpoint)

    def _transcripts(self, store: Path, scan: Scan) -> Iterator[Source]:
        matches = layout.find(scan, store, *_TRANSCRIPTS)
        by_id = {
            layout.stem(found[0]): found
            for found in matches
            if "agent-transcripts" in found[0] and not layout.parent(found[0]).endswith("subagents")
        }
        for session_id, found in by_id.items():
            if session_id in self._in_editor[scan]:
                continue
            path, folder = found[0], layout.parent(found[0])
            project = path.rpartition("agent-transcripts")[0]
            trust = layout.lookup(scan, project + ".workspace-trusted", _Trust)
            files = layout.Files(trust.workspace_path)
            files.add("transcript" + os.path.splitext(path)[1], found)
            if os.path.basename(folder) == session_id:
                files.add_folder(scan, "subagents", os.path.join(folder, "subagents"))
            yield files.source(session_id, store, path)
        binary = layout.below(scan, str(store), "chats", "*", "*", "store.db")
        if missing := {os.path.basename(layout.parent(path)) for path, _ in binary} - by_id.keys():
            why = f"no transcript, only an unpublished binary form, for {len(missing)} of its chats"
            scan.needs_export(store / "chats", why)


READER = CursorReader()
