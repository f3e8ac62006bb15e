"""Roo Code: tasks in the form of Cline's, from its editor extension and from its CLI."""

from collections.abc import Iterable
from pathlib import Path

from cly.ingest import layout
from cly.ingest.agents.cline import tasks
from cly.ingest.parsing import State
from cly.ingest.reader import Parser, Source
from cly.ingest.scan import Scan


class RooReader(layout.FileReader):
    agent = "roo"
    formats = "JSON tasks"
    known_files = tasks.KNOWN_FILES

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        return tasks.task_sources(scan, store, store)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return tasks.TaskParser(State, checkpoint)


READER = RooReader()
