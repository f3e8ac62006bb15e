"""Extract pi's activity.

Each answer holds its calls and its usage, and each result is a message.
"""

from collections.abc import Iterator

from cly.ingest.activity.extractor import Event, Extractor, Memory, Result, Usage
from cly.ingest.activity.values import Tools, dig, flattened, items, number, objects, word
from cly.store.system.times import stored_time

_COUNTS = ("input", "output", "cacheRead", "cacheWrite")


class PiExtractor(Extractor):
    main_file = "session.jsonl"
    tools = Tools(shells=("bash",), editors=("edit", "write"))

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        for entry in objects(page):
            message, time = entry.get("message"), entry.get("timestamp")
            if dig(message, "role") == "toolResult":
                text, failed = flattened(dig(message, "content")), dig(message, "isError") is True
                yield Result(word(message, "toolCallId"), text, failed)
            for block in items(message, "content"):
                if block.get("type") == "toolCall":
                    named = (block.get("id"), time, block.get("name"))
                    yield self.tools.call(*named, block.get("arguments"))
            request = message or entry  # Oh My Pi's own requests are entries without a message.
            if usage := dig(request, "usage"):
                counts = [number(usage, key) for key in _COUNTS]
                identity = f"{entry.get('id')}/{time}"  # An id alone has only eight digits.
                yield Usage(identity, stored_time(time), word(request, "model"), *counts)


EXTRACTOR = PiExtractor()
