"""Which readers exist: the built-in ones, and those that other packages add."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from cly.ingest.reader import Reader
from cly.store.errors import ClyError, UsageError

ENTRY_POINT_GROUP = "cly.readers"

_BUILT_IN = {
    "claude": "cly.ingest.agents.claude.reader:ClaudeReader",
    "codex": "cly.ingest.agents.codex.reader:CodexReader",
    "gemini": "cly.ingest.agents.gemini.reader:GeminiReader",
    "qwen": "cly.ingest.agents.qwen.reader:QwenReader",
    "opencode": "cly.ingest.agents.opencode.reader:OpenCodeReader",
    "copilot": "cly.ingest.agents.copilot.reader:CopilotReader",
    "pi": "cly.ingest.agents.pi.reader:PiReader",
    "kimi": "cly.ingest.agents.kimi.reader:KimiReader",
    "muse": "cly.ingest.agents.muse.reader:MuseReader",
    "antigravity": "cly.ingest.agents.antigravity.reader:AntigravityReader",
    "cursor": "cly.ingest.agents.cursor.reader:CursorReader",
    "cline": "cly.ingest.agents.cline.reader:ClineReader",
    "aider": "cly.ingest.agents.aider.reader:AiderReader",
    "generic-markdown": "cly.ingest.agents.generic_markdown.reader:MarkdownReader",
}
_ALIASES = {"claude-code": "claude"}


def canonical_agent(name: str) -> str:
    name = name.strip().lower()
    return _ALIASES.get(name, name)


def agents() -> list[str]:
    return list(_BUILT_IN | _plug_ins())


@cache
def reader_for(agent: str) -> Reader:
    target = _BUILT_IN.get(agent) or _plug_ins().get(agent)
    if not target:
        known = ", ".join(agents())
        raise UsageError(f"cly has no reader for {agent!r}.", hint=f"It reads: {known}.")
    module, _, name = target.partition(":")
    try:
        reader: Reader = getattr(import_module(module), name)()
    except Exception as error:
        raise ClyError(
            f"The reader {target} cannot be loaded: {error}.",
            hint="Upgrade or remove the package that adds it.",
            code="reader-broken",
        ) from error
    return reader


@cache
def _plug_ins() -> dict[str, str]:
    # Importing importlib.metadata takes longer than a capture with nothing new.
    if not any(f"[{ENTRY_POINT_GROUP}]" in text for text in _entry_point_files()):
        return {}
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}


def _entry_point_files() -> Iterator[str]:
    for folder in filter(os.path.isdir, sys.path):
        try:
            names = os.listdir(folder)
        except OSError:
            continue
        for name in names:
            path = os.path.join(folder, name, "entry_points.txt")
            if name.endswith((".dist-info", ".egg-info")) and os.path.isfile(path):
                with open(path, encoding="utf-8", errors="replace") as file:
                    yield file.read()
