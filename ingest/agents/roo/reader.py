"""Roo Code: tasks in the form of Cline's, from its editor extension and from its CLI."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cly.ingest import layout
from cly.ingest.agents.cline import tasks
from cly.ingest.parsing import State
from cly.ingest.reader import Parser, Source
from cly.ingest.scan import Scan

_EXTENSIONS = ("rooveterinaryinc.roo-cline", "rooveterinaryinc.roo-code-nightly")


class RooReader(layout.FileReader):
    agent = "roo"
    formats = "JSON tasks"
    known_files = tasks.KNOWN_FILES

    def stores(self, env: Mapping[str, str]) -> Sequence[Path]:
        usual, *others = tasks.extension_stores(env, *_EXTENSIONS)
        others.append(layout.home(env) / ".vscode-mock/global-storage")
        return [usual, *filter(os.path.isdir, others)]

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        return tasks.task_sources(scan, store, store)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return tasks.TaskParser(State, checkpoint)


READER = RooReader()
