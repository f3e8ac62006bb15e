"""Kilo Code: a database in the form of OpenCode's, and before that tasks like Roo Code's."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from cly.ingest import layout
from cly.ingest.agents.cline import tasks
from cly.ingest.agents.opencode.parser import OpenCodeParser, OpenCodeState
from cly.ingest.agents.opencode.reader import OpenCodeReader
from cly.ingest.reader import Archive, Parser, Source, SourceFile
from cly.ingest.scan import Scan


class KiloParser(OpenCodeParser, tasks.TaskParser[OpenCodeState]):
    """A parser that takes rows as lines, and a task as a document."""


class KiloReader(OpenCodeReader):
    agent = "kilo"
    version = 1
    formats = "SQLite, JSON files and tasks"
    known_files = (*OpenCodeReader.known_files, "kilo*.db", *tasks.KNOWN_FILES)
    known_tables = f"{OpenCodeReader.known_tables} kilo_board kilo_board_message"

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        return [*super().discover(store, scan), *tasks.task_sources(scan, store, store)]

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        is_task = source.path.endswith(tasks.SHOWN)
        return layout.files_of(source) if is_task else super().files(source, archive)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return KiloParser(OpenCodeState, checkpoint)


READER = KiloReader()
