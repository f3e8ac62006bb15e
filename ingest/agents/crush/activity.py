"""Extract Crush's activity. Calls are parts of messages; only a session's row counts tokens."""

from collections.abc import Iterator

from cly.ingest.activity.extractor import Event, Extractor, Memory, Result, Usage
from cly.ingest.activity.values import Tools, dig, items, number, objects, word
from cly.ingest.tables import ROWS
from cly.store.system.times import stored_time

_TOOLS = Tools(shells=("bash",), editors=("edit", "multiedit", "write"), pollers=("job_output",))


class CrushExtractor(Extractor):
    main_file = ROWS

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        for line in objects(page):
            row = line.get("row")
            memory["model"] = word(row, "model") or memory.get("model", "")
            for part in items(row, "parts"):
                data = part.get("data")
                if part.get("type") == "tool_call":
                    named = (dig(data, "id"), dig(row, "created_at"), dig(data, "name"))
                    yield _TOOLS.call(*named, dig(data, "input"))
                elif part.get("type") == "tool_result":
                    identity, failed = word(data, "tool_call_id"), dig(data, "is_error") is True
                    yield Result(identity, word(data, "content"), failed)
            if line.get("table") == "sessions":
                counts = (number(row, "prompt_tokens"), number(row, "completion_tokens"))
                time = stored_time(dig(row, "updated_at"))
                yield Usage(word(row, "id"), time, memory["model"], *counts)


EXTRACTOR = CrushExtractor()
