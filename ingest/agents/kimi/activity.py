"""Extract the activity in the wire logs of Kimi Code and of its predecessor, kimi-cli."""

from collections.abc import Iterator

from cly.ingest.activity.extractor import Event, Extractor, Memory, Part, Result, Usage
from cly.ingest.activity.values import Tools, dig, flattened, number, objects, word
from cly.store.model import NativeFile
from cly.store.system.times import stored_time

_TOOLS = Tools(shells=("bash", "shell"), editors=("edit", "write", "writefile", "strreplacefile"))
_COUNTS = ("inputOther", "output", "inputCacheRead", "inputCacheCreation")
_OLDER_COUNTS = ("input_other", "output", "input_cache_read", "input_cache_creation")


class KimiExtractor(Extractor):
    main_file = "main.jsonl"

    def part(self, file: NativeFile) -> Part | None:
        return super().part(file) if file.name.endswith(("wire.jsonl", self.main_file)) else None

    def as_main(self, page: bytes) -> tuple[str, bytes]:
        is_older = page.rstrip().rpartition(b"\n")[2].startswith(b'{"timestamp"')
        return "wire.jsonl" if is_older else self.main_file, page

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        for record in objects(page):
            kind, time = record.get("type"), record.get("time")
            if kind == "llm.request":
                memory["model"] = word(record, "model")
            elif kind == "usage.record":
                counts = [number(record, "usage", key) for key in _COUNTS]
                identity, model = f"{time}/{record.get('agentId')}/{counts}", memory.get("model")
                yield Usage(identity, stored_time(time), model or word(record, "model"), *counts)
            elif kind == "context.append_loop_event":
                yield from _loop_event(record.get("event"), time)
            elif kind is None:
                yield from _older(record.get("message"), record.get("timestamp"))


def _loop_event(event: object, time: object) -> Iterator[Event]:
    call, result = word(event, "toolCallId"), dig(event, "result")
    if dig(event, "type") == "tool.call":
        yield _TOOLS.call(call, time, dig(event, "name"), dig(event, "args"))
    elif dig(event, "type") == "tool.result":
        yield Result(call, flattened(dig(result, "output")), dig(result, "isError") is True)


def _older(message: object, time: object) -> Iterator[Event]:
    kind, payload = dig(message, "type"), dig(message, "payload")
    if kind == "ToolCall":
        name, arguments = dig(payload, "function", "name"), dig(payload, "function", "arguments")
        yield _TOOLS.call(dig(payload, "id"), time, name, arguments)
    elif kind == "ToolResult":
        value = dig(payload, "return_value")
        text = flattened(dig(value, "output")) or word(value, "message")
        yield Result(word(payload, "tool_call_id"), text, dig(value, "is_error") is True)
    elif kind == "SubagentEvent":
        payload = dig(payload, "event", "payload")
    if usage := dig(payload, "token_usage"):
        counts = [number(usage, key) for key in _OLDER_COUNTS]
        yield Usage(word(payload, "message_id") or f"{time}", stored_time(time), None, *counts)


EXTRACTOR = KimiExtractor()
