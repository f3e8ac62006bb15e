"""Define what travels between a capture and its workers, and what the cursor cache keeps."""

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from cly.ingest.pipeline.chunks import Position
from cly.ingest.reader import Source
from cly.ingest.scan import Problem
from cly.store.model import Entry
from cly.store.tree.pages import Mark

if TYPE_CHECKING:
    from cly.ingest.redaction import Redactor
    from cly.store.git.batch import Batch


class FileCursor(msgspec.Struct, array_like=True):
    position: Position = Position()
    mark: Mark = Mark()
    size: int = 0
    redactions: dict[str, int] = {}
    unreadable_lines: int = 0
    naming: tuple[tuple[int, int], ...] = ()  # offset and size of each line that names a secret
    tree: str = ""  # of the pages that `mark` lies in; empty if none are kept


class Cursor(msgspec.Struct):
    """This says where reading a source goes on. It is valid only while `base` is in the library."""

    revision: str = ""  # what the source last gave, whether or not that was archived
    stamp: str = ""  # of the source when it gave that
    base: str | None = None
    reader_version: int = 0
    prose_only: bool = False
    files: dict[str, FileCursor] = {}
    parser: bytes | None = None
    prose_state: bytes = b""
    rules: int = 0  # the redactor's fingerprint

    @classmethod
    def decode(cls, state: bytes | None) -> "Cursor":
        try:
            return msgspec.msgpack.decode(state or b"", type=cls)
        except ValueError:
            return cls()


class Workplace(msgspec.Struct, frozen=True):
    """This says what all jobs of one step share."""

    git_folder: Path
    root: str  # the library's tree when the step began
    scratch: Path
    redactor: "Redactor"
    prose_only: bool
    tight: bool  # there is little to compress, so take the time to do it well
    budget: int | None  # of source bytes for one session


class Job(msgspec.Struct, frozen=True):
    agent: str
    source: Source
    cursor: Cursor
    copies: list[Entry]

    @property
    def size(self) -> int:
        """Return about how many bytes are still to be read."""
        read = sum(file.position.offset for file in self.cursor.files.values())
        return self.source.size - read if 0 < read <= self.source.size else self.source.size


class Extracted(msgspec.Struct, frozen=True):
    """This is a session as its source now gives it. Its new objects are in `batch`."""

    entry: Entry
    batch: "Batch"
    cursor: Cursor
    continues: str | None  # the tree of the copy that it grew from
    redactions: dict[str, int]  # in what was read this time
    is_cut_short: bool


class Outcome(msgspec.Struct, frozen=True):
    problems: list[Problem]
    extracted: Extracted | None = None
    warnings: list[Problem] = []
