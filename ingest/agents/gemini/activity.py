"""Extract Gemini CLI's activity. An answer is written again each time that it gains tool calls."""

from collections.abc import Iterator

from cly.ingest.activity.extractor import Event, Extractor, Memory, Part, Result, Usage
from cly.ingest.activity.values import Tools, dig, flattened, items, number, objects, word
from cly.store.model import NativeFile
from cly.store.system.times import stored_time

TOOLS = Tools(
    shells=("run_shell_command",), editors=("write_file", "replace", "edit", "notebook_edit")
)


class GeminiExtractor(Extractor):
    main_file = "chat.jsonl"

    def part(self, file: NativeFile) -> Part | None:
        if not file.name.endswith(".json"):
            return super().part(file)
        return "main" if file.parsed else "subagent" if file.name.startswith("subagents/") else None

    def as_main(self, page: bytes) -> tuple[str, bytes]:
        return self.main_file, page.replace(b'"kind":"subagent"', b'"kind":"main"')

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        for record in objects(page.replace(b"\n", b" ") if name.endswith(".json") else page):
            for message in [record, *items(record, "messages")]:
                yield from _answer(message)


def response_text(part: object) -> str:
    response = dig(part, "functionResponse", "response")
    return flattened(dig(response, "output") or dig(response, "error") or response)


def _answer(message: object) -> Iterator[Event]:
    time = dig(message, "timestamp")
    for call in items(message, "toolCalls"):
        yield TOOLS.call(call.get("id"), time, call.get("name"), call.get("args"))
        text = "\n".join(map(response_text, items(call, "result"))) or word(call, "resultDisplay")
        failed = call.get("status") in ("error", "cancelled")
        if text or failed:
            diff = word(call, "resultDisplay", "fileDiff")
            yield Result(word(call, "id"), text, failed, word(call, "agentId") or None, diff=diff)
    if tokens := dig(message, "tokens"):
        cached = number(tokens, "cached")
        yield Usage(
            word(message, "id"),
            stored_time(time),
            word(message, "model"),
            max(0, number(tokens, "input") - cached) + number(tokens, "tool"),
            number(tokens, "output") + number(tokens, "thoughts"),
            cached,
        )


EXTRACTOR = GeminiExtractor()
