"""Copilot Chat in VS Code: one file a chat, a JSON document or a log of changes to one."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

from msgspec import Struct

from cly.ingest import layout
from cly.ingest.activity.values import dig, items, word
from cly.ingest.agents.copilot_chat.mutations import Chat, Mutation, Request
from cly.ingest.parsing import BaseParser, State, decode_document, records
from cly.ingest.prose import paragraphs, with_images
from cly.ingest.reader import Complain, Parser, Source
from cly.ingest.records import count_unknown
from cly.ingest.scan import Found, Scan
from cly.store.model import Message, Role
from cly.store.system.times import stored_time

_FOLDERS = (
    "workspaceStorage/*/chatSessions",
    "globalStorage/emptyWindowChatSessions",
    "profiles/*/globalStorage/emptyWindowChatSessions",
)
# VS Code writes a file for each chat that is merely opened.
_NO_REQUESTS = r'(?s)\A(?!.*"requests"\s*(?::\s*\[\s*\{|[\],]))(?=.*("requests")\s*:\s*\[\s*\])'
_SMALL_BYTES = 60_000
_MARKDOWN = (None, "markdownContent", "markdownVuln")
# These lie within a passage, and any other part ends it.
_INLINE = ("undoStop", "codeblockUri", "textEditGroup", "notebookEditGroup", "workspaceEdit")
_NOT_PROSE = frozenset(
    {
        "thinking", "toolInvocation", "toolInvocationSerialized", "prepareToolInvocation",
        "progressMessage", "progressTask", "progressTaskSerialized", "confirmation", "command",
        "elicitation", "elicitationSerialized", "warning", "info", "treeData", "extensions", "hook",
        "multiDiffData", "mcpServersStarting", "pullRequest", "clearToPreviousToolInvocation",
        "disabledClaudeHooks", "systemNotification", "externalEdit", "autoModeResolution",
    }
)  # fmt: skip


class _Workspace(Struct):
    folder: str = ""
    workspace: str = ""  # the file that lists several folders


class CopilotChatParser(BaseParser[State]):
    """The parser of Copilot Chat's files.

    It says nothing until the input ends, since a later line may change any request.
    """

    def __init__(self) -> None:
        super().__init__(State, None)
        self._chat = Chat()

    def lines(self, name: str, chunk: bytes, complain: Complain) -> None:
        for change in records(Mutation, chunk, complain):
            if not self._chat.apply(change):
                count_unknown(self.facts, "change that does not fit")

    def document(self, name: str, data: bytes) -> None:
        self._chat.apply(Mutation(0, v=decode_document(data, dict[str, Any])))

    def checkpoint(self) -> bytes | None:
        return None

    def finish(self) -> Iterable[Message]:
        super().finish()
        fields = self._chat.fields
        self.facts.title = word(fields, "customTitle") or word(fields, "computedTitle") or None
        self.facts.started = stored_time(fields.get("creationDate"))
        if not isinstance(fields.get("requests"), list):
            count_unknown(self.facts, "")
        for request in self._chat.requests.values():
            self._request(request)
        return super().finish()

    def _request(self, request: Request) -> None:
        identity, time = word(request, "requestId"), stored_time(request.get("timestamp"))
        self.facts.model = word(request, "modelId").removeprefix("copilot/") or self.facts.model
        # A click on a button such as Continue is recorded as a prompt.
        if not (request.get("isSystemInitiated") or request.get("confirmation")):
            variables = items(request, "variableData", "variables")
            images = sum(variable.get("kind") == "image" for variable in variables)
            typed = word(request, "message", "text") or word(request, "message")
            self.say(identity, "user", time, with_images(typed, images))
        passages = groupby(self._pieces(request), key=lambda piece: piece[0])
        spoken = [(role, "".join(text for _, text in group)) for role, group in passages if role]
        for number, (role, text) in enumerate(spoken):
            self.say(identity and f"{identity}/{number}", role, time, _without_edits(text))

    def _pieces(self, request: Request) -> Iterator[tuple[Role | None, str]]:
        """Yield who said each piece of a response, and no one between two passages."""
        for part in items(request, "response"):
            kind = word(part, "kind") or None
            if kind in _MARKDOWN:
                yield "assistant", word(part, "value") or word(part, "content", "value")
            elif kind == "inlineReference":
                yield "assistant", _reference(part)
            elif kind == "planReview":
                yield None, ""
                yield "assistant", word(part, "content")
                yield "user", word(part, "data", "feedback")
            elif kind == "questionCarousel":
                yield "user", _typed_answers(part)
            elif kind not in _INLINE:
                yield None, ""
                if kind not in _NOT_PROSE:
                    count_unknown(self.facts, kind or "")


def _reference(part: dict[str, Any]) -> str:
    """Return the name of the file or symbol that the chat view shows as a link."""
    target = part.get("inlineReference")
    path = word(target, "path") or word(target, "uri", "path")
    name = word(part, "name") or word(target, "name") or path.rstrip("/").rpartition("/")[2]
    return f"`{name}`" if name else ""


def _typed_answers(part: dict[str, Any]) -> str:
    if part.get("autoReply"):
        return ""
    typed = []
    for question in items(part, "questions"):
        answer = dig(part, "data", word(question, "id"))
        typed.append(
            word(answer) if question.get("type") == "text" else word(answer, "freeformValue")
        )
    return paragraphs(typed)


def _without_edits(text: str) -> str:
    """Drop the empty code blocks in whose place the chat view shows an edit."""
    return re.sub(r"(?m)^(`{3,4})\w*\n+\1$", "", text) if "```" in text else text


class CopilotChatReader(layout.FileReader):
    agent = "copilot-chat"
    formats = "JSON chats, JSONL logs of changes"
    # The folder of an extension has a dot in its name, and belongs to another reader or to none.
    known_files: tuple[str, ...] = (
        "*hatSessions/*.json",
        "*hatSessions/*.jsonl",
        "*.*/",
        "chatEditingSessions/",
    )
    known_files += (
        "state.vscdb*",
        "workspace.json",
        "History/",
        "sync/",
        "transferredChatSessions/",
    )

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        patterns = [f"{folder}/*.json*" for folder in _FOLDERS]
        files = dict(layout.find(scan, store, *patterns))
        directories: dict[str, str] = {}
        for found in files.items():
            path, suffix = found[0], os.path.splitext(found[0])[1]
            # VS Code leaves a chat's document behind when it goes on in a log.
            is_current = suffix == ".jsonl" or (suffix == ".json" and f"{path}l" not in files)
            if is_current and _is_chat(scan, found):
                if (workspace := layout.parent(path, 2)) not in directories:
                    directories[workspace] = _directory(scan, workspace)
                chat = layout.Files(directories[workspace]).add(f"chat{suffix}", found)
                yield chat.source(layout.stem(path), store, path)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return CopilotChatParser()


def _is_chat(scan: Scan, found: Found) -> bool:
    """Return whether a file is a chat with a request. Out of its place, it must look like one."""
    path, status = found
    if status.st_size < _SMALL_BYTES and layout.header(scan, found, _NO_REQUESTS):
        return False
    is_in_place = layout.parent(path).endswith("hatSessions")
    return is_in_place or bool(layout.header(scan, found, '"(responderUsername)"'))


def _directory(scan: Scan, workspace: str) -> str:
    about = layout.lookup(scan, os.path.join(workspace, "workspace.json"), _Workspace)
    return layout.local_path(about.folder) or os.path.dirname(layout.local_path(about.workspace))


READER = CopilotChatReader()
