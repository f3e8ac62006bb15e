"""Extract Qwen Code's activity, from Google's message parts and each request's telemetry record."""

from collections.abc import Iterator

from cly.ingest.activity.extractor import Event, Memory, Result, Usage
from cly.ingest.activity.values import dig, items, number, objects, word
from cly.ingest.agents.gemini.activity import TOOLS, GeminiExtractor, response_text
from cly.store.system.times import stored_time

_TELEMETRY = ("input_token_count", "output_token_count", "cached_content_token_count")
_METADATA = ("promptTokenCount", "candidatesTokenCount", "cachedContentTokenCount")


class QwenExtractor(GeminiExtractor):
    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        if name.endswith(".json"):
            yield from super().events(name, page, memory)
            return
        for record in objects(page):
            yield from _parts(record)
            event, metadata = dig(record, "systemPayload", "uiEvent"), record.get("usageMetadata")
            if word(event, "event.name").endswith(".api_response"):
                memory["has_telemetry"] = "yes"
                counts = [number(event, key) for key in (*_TELEMETRY, "total_token_count")]
                yield _usage(record, word(event, "model"), *counts)
            elif metadata and not memory.get("has_telemetry") and not name.startswith("subagents/"):
                counts = [number(metadata, key) for key in (*_METADATA, "totalTokenCount")]
                yield _usage(record, word(record, "model"), *counts)


def _parts(record: object) -> Iterator[Event]:
    for part in items(record, "message", "parts"):
        if call := part.get("functionCall"):
            named = (dig(call, "id"), dig(record, "timestamp"), dig(call, "name"))
            yield TOOLS.call(*named, dig(call, "args"), word(record, "cwd"))
        elif response := part.get("functionResponse"):
            failed = word(record, "toolCallResult", "status") in ("error", "cancelled")
            failed = failed or bool(dig(response, "response", "error"))
            diff = word(record, "toolCallResult", "resultDisplay", "fileDiff")
            yield Result(word(response, "id"), response_text(part), failed, diff=diff)


def _usage(record: object, model: str, sent: int, answer: int, cached: int, total: int) -> Usage:
    # Providers differ in whether the answer's count includes reasoning; the total always does.
    time, output = stored_time(dig(record, "timestamp")), max(answer, total - sent)
    return Usage(word(record, "uuid"), time, model, max(0, sent - cached), output, cached)


EXTRACTOR = QwenExtractor()
