"""Extract Copilot CLI's activity. Each request has an event; older versions have only totals."""

from collections.abc import Iterator

from cly.ingest.activity.extractor import Event, Extractor, Memory, Result, Usage, UsageSum
from cly.ingest.activity.values import Tools, dig, flattened, number, objects, word
from cly.store.system.times import stored_time

_TOOLS = Tools(
    shells=("bash", "powershell"),
    editors=("edit", "create", "str_replace", "str_replace_editor", "apply_patch"),
    pollers=("read_bash", "read_powershell"),
)


class CopilotExtractor(Extractor):
    main_file = "events.jsonl"

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        for event in objects(page):
            kind, data, time = event.get("type"), event.get("data"), event.get("timestamp")
            call = word(data, "toolCallId")
            if kind == "tool.execution_start":
                yield _TOOLS.call(call, time, dig(data, "toolName"), dig(data, "arguments"))
            elif kind == "tool.execution_complete":
                text = flattened(dig(data, "result", "content") or dig(data, "error", "message"))
                failed = not dig(data, "success") or dig(data, "shellExecution", "exitCode")
                yield Result(call, text, bool(failed))
            elif kind == "session.usage_record":
                memory["has_records"], usage = "yes", dig(data, "usage")
                identity = word(usage, "apiCallId") or word(event, "id")
                yield _usage(identity, time, word(usage, "model"), usage)
            elif kind == "session.shutdown" and not memory.get("has_records"):
                metrics = dig(data, "modelMetrics")
                for model, totals in metrics.items() if isinstance(metrics, dict) else ():
                    # Running totals: under one id, only the largest counts.
                    identity = f"{dig(data, 'sessionStartTime') or event.get('id')}/{model}"
                    yield _usage(identity, time, model, dig(totals, "usage"), UsageSum)


def _usage(
    identity: str, time: object, model: str, usage: object, kind: type[Usage] = Usage
) -> Usage:
    read, written = number(usage, "cacheReadTokens"), number(usage, "cacheWriteTokens")
    fresh, output = number(usage, "inputTokens") - read - written, number(usage, "outputTokens")
    return kind(identity, stored_time(time), model, max(0, fresh), output, read, written)


EXTRACTOR = CopilotExtractor()
