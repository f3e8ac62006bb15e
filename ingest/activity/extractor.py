"""Define the contract between the activity index and the code that knows one agent's records."""

from collections.abc import Iterable
from typing import Literal, Protocol

from msgspec import Struct

from cly.store.model import NativeFile

# main: the conversation itself. output: a tool's output that was too long for its record.
Part = Literal["main", "subagent", "output"]

# What an extractor carries from one page of a file to the next, such as the current model.
Memory = dict[str, str]


class Call(Struct, frozen=True, gc=False):
    id: str
    time: str | None
    name: str
    arguments: object
    command: str | None = None  # set if it runs a shell command
    edits: tuple[str, ...] = ()  # the files that it changes, unless it fails
    directory: str | None = None  # by default the session's
    continues: bool = False  # it fetches more output of an earlier command


class Result(Struct, frozen=True, gc=False):
    id: str  # the call's
    text: str
    failed: bool = False
    subagent: str | None = None  # the id of the one that it started
    overflow: str | None = None  # the native file that holds the whole output
    diff: str = ""  # what it did to the one file that it edited, as a unified diff


class Effect(Struct, frozen=True, gc=False):
    """This holds changes that the agent itself reports as made."""

    edits: tuple[str, ...] = ()
    commits: tuple[str, ...] = ()
    diffs: dict[str, str] = {}  # unified diffs, by path
    relayed: tuple[Call, ...] = ()  # a subagent's calls, of which only the lines count
    time: str | None = None


class Usage(Struct, frozen=True, gc=False):
    """This is one request to a model. The four counts do not overlap."""

    id: str  # the same in every copy of this request, in any session, and in no other request
    time: str | None
    model: str | None
    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # the part of `cache_write` that is kept for an hour, and costs more


class UsageSum(Usage, frozen=True, gc=False):
    """This holds several requests whose sizes are unknown, so that none counts as a long one."""


Event = Call | Result | Effect | Usage


class Extractor(Protocol):
    main_file: str  # the name under which the agent's reader parses a conversation

    def part(self, file: NativeFile) -> Part | None:
        """Return what a native file is, or None if it holds no activity."""
        if not file.name.endswith(".jsonl"):
            return None
        return "main" if file.parsed else "subagent" if file.name.startswith("subagents/") else None

    def events(self, name: str, page: bytes, memory: Memory) -> Iterable[Event]:
        """Yield the events in whole lines of file `name`, or in all of a `.json` file.

        Never raises for a damaged record. Which calls and results it gives must not depend on
        `memory`, because equal pages share their place in the search index.
        """

    def as_main(self, page: bytes) -> tuple[str, bytes]:
        """Return a file name and a subagent's records in the form of a main conversation.

        The agent's reader then takes them for one.
        """
        for mark in (b'"isSidechain":true', b'"isSidechain": true'):
            page = page.replace(mark, b'"isSidechain":false')
        return self.main_file, page
