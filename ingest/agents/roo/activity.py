"""Extract Roo Code's activity from its chat view, which shows each call and all token counts."""

from collections.abc import Iterator
from typing import Any

from cly.ingest.activity.extractor import Event, Extractor, Memory, Part, Result
from cly.ingest.activity.values import Tools, decoded, dig, gross_usage, number, word
from cly.ingest.agents.cline.tasks import SHOWN
from cly.ingest.parsing import decode_document
from cly.store.errors import ClyError
from cly.store.model import NativeFile

_EDITORS = "editedexistingfile applieddiff newfilecreated searchandreplace insertcontent"
_TOOLS = Tools(shells=("execute_command",), editors=tuple(_EDITORS.split()))
_COUNTS = ("tokensIn", "tokensOut", "cacheReads", "cacheWrites")
_OUTPUTS = ("command_output", "mcp_server_response", "codebase_search_result", "subtask_result")
_FAILURES = ("error", "diff_error", "rooignore_error")


class RooExtractor(Extractor):
    main_file = SHOWN

    def part(self, file: NativeFile) -> Part | None:
        return "main" if file.name == SHOWN else None

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        try:
            entries = decode_document(page, list[dict[str, Any]])
        except ClyError:
            return
        result = None
        for place, entry in enumerate(entries):
            kind, time, text = (
                entry.get("ask") or entry.get("say"),
                entry.get("ts"),
                word(entry, "text"),
            )
            if result and kind in (*_OUTPUTS, *_FAILURES):
                # A command's output is shown again as it grows.
                result = Result(result.id, text or result.text, kind in _FAILURES)
            elif kind in ("command", "tool", "use_mcp_server", "api_req_started"):
                yield from [result] if result and result.text else []
                result, details = None, decoded(text)
                if kind == "api_req_started":
                    counts = [number(details, key) for key in _COUNTS]
                    yield gross_usage(f"{time}/{counts}", time, "", *counts)
                    continue
                tool = dig(details, "tool") or dig(details, "toolName") or kind
                named = (
                    ("execute_command", {"command": text}) if kind == "command" else (tool, details)
                )
                result = Result(str(place), "")
                yield _TOOLS.call(result.id, time, *named)
        yield from [result] if result and result.text else []


EXTRACTOR = RooExtractor()
