"""Define the contract between a restore and the store of one agent."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from cly.restore.transplant.payload import Payload
from cly.restore.transplant.rewriting.rewriter import Rewriter
from cly.store.model import Message, Session

Chunks = Callable[[], Iterator[bytes]]


class Diverged(Exception):
    """Something else that the session needs is here in a form that contradicts it."""

    def __init__(self, path: Path) -> None:
        self.path = path


class Copy(NamedTuple):
    """This holds the agent's own copy of a session."""

    path: Path
    # What its prose is derived from, under the names that the agent's reader gives the files.
    files: Mapping[str, Chunks]


class Job(NamedTuple):
    """This says where one session goes, and what changes on the way."""

    payload: Payload
    store: Path
    directory: str
    ids: Mapping[str, str]  # the new id for each that changes
    rewriter: Rewriter
    is_moved: bool  # False where it returns, as it was, to the place that it came from
    local: Copy | None = None
    has_more_prose: bool = False  # than the local copy

    @property
    def session_id(self) -> str:
        return self.ids.get(self.payload.session.session_id, self.payload.session.session_id)

    def content(self, name: str) -> Iterator[bytes]:
        is_json = name.endswith((".jsonl", ".json"))
        return self.rewriter.rewrite(self.payload.read(name), is_json=is_json)


class Edit(Protocol):
    """This says what is to be written. Making one changes nothing."""

    path: Path  # the transcript
    left_out: Sequence[str]  # native files that are no part of a transcript

    def is_empty(self) -> bool: ...

    def rehearse(self) -> None:
        """Read all that `apply` would, so that the same faults and residual paths show."""

    def apply(self) -> None:
        """Write the session whole or not at all, replacing no local record."""


class Transplant(Protocol):
    """A transplant knows how one agent finds a session.

    It takes no path from the payload, which is untrusted.
    """

    agent: str
    transcripts: Sequence[str]  # a session without one of these native files cannot be resumed

    def find(self, store: Path, session_id: str, directory: str | None) -> Copy | None:
        """Return the copy that the agent would resume in `directory`; with None, in any."""

    def is_transcript(self, name: str) -> bool:
        return name in self.transcripts

    def prose_files(self, payload: Payload) -> list[str]:
        """Return the payload's counterpart of `Copy.files`."""
        return [name for name in payload.names() if self.is_transcript(name)]

    def new_ids(self, payload: Payload, store: Path) -> dict[str, str]:
        """Return a fresh id for the session, and for all else that would collide."""
        from uuid import uuid4

        return {payload.session.session_id: str(uuid4())}

    def folders(self, session: Session, directory: str) -> dict[str, str]:
        """Return the name that the agent derived from the origin's directory, and its new one."""
        return {}

    def hashes(self, session: Session, directory: str) -> dict[str, str]:
        """Return the agent's digest of the origin's directory, and of the new one."""
        return {}

    def warnings(self, store: Path) -> list[str]:
        """Return what is wrong in the store that a restore has to work around."""
        return []

    def edit(self, job: Job) -> Edit:
        """Plan the change to the store. Raise Diverged, or `payload.unfit`."""

    def compose(self, session: Session, messages: Iterable[Message]) -> Payload | None:
        """Return a session like `session` with this prose, or None if cly cannot write one."""
        return None
