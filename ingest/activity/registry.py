"""Which agents have an extractor. Of the others, only messages are counted."""

from functools import cache
from importlib import import_module

from cly.ingest.activity.extractor import Extractor

AGENTS = ("claude", "codex", "gemini", "qwen", "opencode", "copilot", "pi", "kimi")


@cache
def extractor_for(agent: str) -> Extractor | None:
    if agent not in AGENTS:
        return None
    extractor: Extractor = import_module(f"cly.ingest.agents.{agent}.activity").EXTRACTOR
    return extractor
