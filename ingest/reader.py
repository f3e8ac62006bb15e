"""The contract between the capture pipeline and the reader of one agent's store.

A reader finds sessions (`discover`), names their files (`files`) and turns redacted bytes into
messages (`parser`). The pipeline does the rest: it opens the files, reads only what was appended,
redacts, drops repeated message ids, and stores. A parser sees nothing but the native copy, so
prose can be derived again after the source is gone.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, Protocol

from msgspec import Struct

from cly.ingest.agents.catalog import store_variable
from cly.ingest.agents.places import declared_stores
from cly.ingest.scan import Scan
from cly.store.model import Message, NativeFile


class Source(Struct, frozen=True):
    """One session as `discover` sees it, without reading it. Travels to worker processes."""

    session_id: str
    store: str
    path: str  # its main file, which error messages name
    stamp: str  # differs whenever the content may differ; see `scan.stamp`
    size: int
    modified: float
    related: tuple[str, ...] = ()  # whatever `discover` found out that `files` needs


class SourceFile(Struct, frozen=True):
    """One native file of a session: on disk (`path`), or made by the reader (`produce`)."""

    name: str  # unique and stable within the session, on every machine
    path: str | None = None
    # Yields UTF-8 in pieces of any size, such as a session's rows, and is read whole each time.
    # With both, `path` only says where the content belongs.
    produce: Callable[[], Iterable[bytes]] | None = None
    # jsonl: a log that grows. json: one document, rewritten. text: anything else.
    format: Literal["jsonl", "json", "text"] = "jsonl"
    parsed: bool = False
    # The content never changes, so a capture that has read it once need not read it again.
    settled: bool = False


class Facts(Struct):
    """What a parser has learned about its session so far."""

    title: str | None = None  # by default, the start of the first prompt
    started: str | None = None  # by default, the time of the first message
    updated: str | None = None  # by default, the time of the last message
    directory: str | None = None
    branch: str | None = None
    model: str | None = None
    forked_from: str | None = None
    subagent_of: str | None = None
    unknown_records: dict[str, int] = {}
    branches: list[str] = []  # every one that the session was on; see `enter_branch`
    repository: str | None = None  # the URL of the repository's origin

    def enter_branch(self, branch: str | None) -> None:
        """Note the branch that the session is on now, and keep those that it was on before."""
        if branch and branch != self.branch:
            self.branches = list(dict.fromkeys(filter(None, [*self.branches, self.branch, branch])))
            self.branch = branch


# Called with the index of a line within the current chunk, and why it could not be read.
Complain = Callable[[int, str], None]


def ignore_damage(line: int, cause: str) -> None:
    """Ignore a damaged line. This is for whoever reads beside a capture, which does report them."""


# The pages of a native file in the library, by session id and file name; None if it has none.
Archive = Callable[[str, str], Iterator[bytes] | None]


class Parser(Protocol):
    """A parser turns one session's parsed files into prose.

    Its result must not depend on chunking.
    """

    facts: Facts

    def feed(self, name: str, chunk: bytes, complain: Complain) -> Iterable[Message]:
        """Take the next whole lines of file `name`; return the messages that are now final."""

    def finish(self) -> Iterable[Message]:
        """Return the messages that more input could still change, as the input has ended for now.

        Raises ClyError for a document that cannot be read.
        """
        return ()

    def checkpoint(self) -> bytes | None:
        """Return the state from which a new parser continues, or None to have it start over.

        It is taken before `finish`.
        """
        return None


class Reader(Protocol):
    """A reader knows one agent's store, and never writes to it."""

    agent: str
    version: int = 1  # raise it when the same bytes would give better prose
    # Patterns for the files, and with a final slash the folders, that it takes or knows to hold no
    # conversation. With any, a capture warns of other files in the store that look like one.
    known_files: Sequence[str] = ()
    formats: str = ""  # for `document sources`, such as "JSONL transcripts"

    @property
    def variable(self) -> str:
        """Return the environment variable that moves the agent's store. A plug-in sets its own."""
        return store_variable(self.agent)

    def stores(self, env: Mapping[str, str]) -> Sequence[Path]:
        """Return where the agent keeps its sessions under this environment, existing or not.

        A built-in agent has its places in the catalog.
        """
        return declared_stores(self.agent, env)

    def discover(self, store: Path, scan: Scan) -> Iterable[Source]:
        """Yield every session under `store`, which `--source` may point at a subfolder or one file.

        Runs at every capture, so it only lists and stats; `scan.remember` keeps anything dearer.
        Raises ClyError or OSError when the whole store cannot be read.
        """

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        """Return the session's files, the parsed ones in reading order.

        This is called only after a change.
        """

    def parser(self, checkpoint: bytes | None) -> Parser:
        """Return a new parser, or one that continues from a checkpoint."""

    def current_name(self, session_id: str, file: NativeFile) -> str | None:
        """Return this version's name for an archived file, or None if it is a mere excerpt.

        Where a name changes, the session's sides are joined, in the `reading_order` of their files.
        """
        return file.name

    def gives_prose(self, file: NativeFile, lines: Iterator[bytes]) -> bool:
        """Return whether this version parses an archived file."""
        return file.parsed

    def reading_order(self, name: str, lines: Iterator[bytes]) -> tuple[int, str]:
        """Return a key that sorts a session's parsed files."""
        return 0, ""
