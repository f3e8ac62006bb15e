"""Extract Goose's activity. Calls are blocks of messages; a ledger or the session counts tokens."""

from collections.abc import Iterator

from cly.ingest.activity.extractor import Event, Extractor, Memory, Result
from cly.ingest.activity.values import (
    Tools,
    dig,
    flattened,
    gross_usage,
    items,
    number,
    objects,
    word,
)
from cly.ingest.tables import ROWS

_EDITORS = ("text_editor", "write", "edit")
_TOOLS = Tools(
    shells=("shell", "developer__shell"),
    editors=(*_EDITORS, *(f"developer__{name}" for name in _EDITORS)),
)
_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


class GooseExtractor(Extractor):
    main_file = ROWS

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        for line in objects(page):
            row = line.get("row") or line
            time = dig(row, "created_timestamp") or dig(row, "created")
            for block in (*items(row, "content_json"), *items(row, "content")):
                if block.get("type") in ("toolRequest", "frontendToolRequest"):
                    call = dig(block, "toolCall", "value")
                    named = (block.get("id"), time, dig(call, "name"))
                    yield _TOOLS.call(*named, dig(call, "arguments"))
                elif block.get("type") == "toolResponse":
                    yield _result(word(block, "id"), block.get("toolResult"))
            if line.get("table") == "usage_ledger":
                memory["ledger"] = "yes"
                counts = [number(row, key) for key in _COUNTS]
                yield gross_usage(f"{dig(row, 'id')}/{time}", time, word(row, "model"), *counts)
            elif dig(row, "accumulated_input_tokens") and "ledger" not in memory:
                counts = [number(row, f"accumulated_{key}") for key in _COUNTS]
                began = dig(row, "created_at") or dig(row, "description")
                yield gross_usage(f"{dig(row, 'id')}/{began}", dig(row, "updated_at"), "", *counts)


def _result(identity: str, outcome: object) -> Result:
    if dig(outcome, "status") == "error":
        return Result(identity, flattened(dig(outcome, "error")), failed=True)
    value = dig(outcome, "value")
    content = dig(value, "content") if isinstance(value, dict) else value
    return Result(identity, flattened(content), dig(value, "isError") is True)


EXTRACTOR = GooseExtractor()
