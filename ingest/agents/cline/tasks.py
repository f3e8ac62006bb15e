"""The tasks of Cline's editor extension, which Roo Code and Kilo Code have inherited."""

import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct, field

from cly.ingest import layout
from cly.ingest.parsing import BaseParser, State, decode_document
from cly.ingest.prose import with_images
from cly.ingest.reader import Source
from cly.ingest.scan import Found, Scan
from cly.store.errors import ClyError

S = TypeVar("S", bound=State)

SHOWN = "ui_messages.json"
_API_HISTORY = "api_conversation_history.json"
_ITEM = "history_item.json"
# Beside the tasks lie the extension's settings, its cache and its copies of the projects.
KNOWN_FILES: tuple[str, ...] = (
    SHOWN,
    _API_HISTORY,
    _ITEM,
    "task_metadata.json",
    "context_history.json",
)
KNOWN_FILES += ("tasks/*/*/", "tasks/*/conversation_history_*", "tasks/*/settings.json")
KNOWN_FILES += ("tasks/_index.json", "state/", "settings/", "cache/", "checkpoints/")

_SPOKEN_ASKS = ("followup", "plan_mode_respond", "act_mode_respond", "completion_result")
_TOLD_DIRECTORY = r"# Current (?:Workspace|Working) Directory \((.*?)\) Files"


class _Shown(Struct, gc=False):
    """One entry of the extension's chat view."""

    ts: int | None = None
    say: str | None = None
    ask: str | None = None
    text: str | None = None
    images: list[msgspec.Raw] | None = None


class _Asked(Struct):
    question: str = ""
    response: str = ""


class _Item(Struct, rename="camel"):
    """One entry of the extension's list of tasks."""

    id: str = ""
    directory: str | None = field(default=None, name="cwdOnTaskInitialization")
    workspace: str | None = None
    parent_task_id: str | None = None


class TaskParser(BaseParser[S]):
    def document(self, name: str, data: bytes) -> None:
        if name == _ITEM:
            item = self.details(name, data, _Item)
            self.facts.directory, self.facts.subagent_of = item.workspace, item.parent_task_id
            return
        seen = Counter[int | None]()  # Entries can share a millisecond.
        for shown in decode_document(data, list[_Shown]):
            is_first = not seen
            seen[shown.ts] += 1
            self._shown(shown, f"{shown.ts}.{seen[shown.ts]}", is_first)

    def _shown(self, shown: _Shown, identity: str, is_first: bool) -> None:
        text, facts = shown.text or "", self.facts
        if is_first and facts.subagent_of:  # The task above it wrote this one's first prompt.
            facts.title = text.strip().partition("\n")[0][:80] or None
        elif shown.say in ("task", "user_feedback") or (is_first and shown.say == "text"):
            self.say(identity, "user", shown.ts, with_images(text, len(shown.images or ())))
            facts.subagent_of = None  # A subtask in which a person speaks is listed like any task.
        elif shown.say in ("text", "completion_result") or shown.ask in _SPOKEN_ASKS:
            said = _unpacked(text) if shown.ask else text
            self.say(identity, "assistant", shown.ts, said.removesuffix("HAS_CHANGES"))


def _unpacked(text: str) -> str:
    try:
        asked = decode_document(text.encode(), _Asked)
    except ClyError:
        return text
    return asked.question or asked.response


def task_sources(scan: Scan, store: Path, top: Path) -> Iterator[Source]:
    """Yield the tasks below `top`, which is `store` or a folder in it."""
    folders: dict[str, dict[str, Found]] = {}
    for found in layout.find(scan, top, f"tasks/*/{SHOWN}", f"tasks/*/{_API_HISTORY}"):
        folder, name = os.path.split(found[0])
        folders.setdefault(folder, {})[name] = found
    directories: dict[str, str | None] | None = None
    for folder, present in folders.items():
        if not (main := present.get(SHOWN)):
            scan.needs_export(folder, "its main message file is missing")
            continue
        if directories is None:
            index = os.path.join(layout.parent(folder, 2), "state", "taskHistory.json")
            directories = {
                item.id: item.directory for item in layout.lookup(scan, index, list[_Item])
            }
        task_id, history = os.path.basename(folder), present.get(_API_HISTORY)
        item = next(layout.below(scan, folder, _ITEM), None)
        directory = directories.get(task_id)
        if history and not directory and not item:
            # Older versions list their tasks only in the editor's database, beside its logins.
            directory = layout.header(scan, history, _TOLD_DIRECTORY).replace("\\\\", "\\")
        files = layout.Files(directory)
        for name, file in ((_ITEM, item), (SHOWN, main), (f"other/{_API_HISTORY}", history)):
            if file:
                files.add(name, file)
        yield files.source(task_id, store, main[0])
