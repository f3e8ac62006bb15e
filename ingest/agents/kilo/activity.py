"""Extract Kilo Code's activity, from rows as OpenCode's and from tasks as Roo Code's."""

from collections.abc import Iterator

from cly.ingest.activity.extractor import Event, Memory, Part
from cly.ingest.agents.opencode.activity import OpenCodeExtractor
from cly.ingest.agents.roo.activity import EXTRACTOR as TASKS
from cly.store.model import NativeFile


class KiloExtractor(OpenCodeExtractor):
    def part(self, file: NativeFile) -> Part | None:
        return TASKS.part(file) or super().part(file)

    def events(self, name: str, page: bytes, memory: Memory) -> Iterator[Event]:
        events = TASKS.events if name == TASKS.main_file else super().events
        return events(name, page, memory)


EXTRACTOR = KiloExtractor()
