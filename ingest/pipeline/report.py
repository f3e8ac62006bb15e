"""Define what a capture was asked to do, and what it did."""

import msgspec
from msgspec import Struct

from cly.ingest.scan import Problem
from cly.store.caches.catalog import Catalog
from cly.store.config.settings import Table


class CaptureSettings(Table, frozen=True):
    """This holds the config file's [capture] table."""

    prose_only: bool = False


class Request(Struct, frozen=True, kw_only=True):
    agents: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    since: str | None = None  # in the stored form
    dry_run: bool = False
    prose_only: bool = False
    wait: float = 600  # seconds, for the library's lock; then LibraryBusy


class Captured(Struct, frozen=True):
    agent: str
    session_id: str
    status: str  # new or updated
    title: str
    message_count: int
    revision: str


class Looked(Struct, frozen=True):
    """This is a store that was looked for."""

    agent: str
    path: str
    exists: bool
    sessions: int


class Report(Struct):
    dry_run: bool = False
    sessions: list[Captured] = []
    unchanged: int = 0
    skipped: int = 0  # excluded, erased, or from before --since
    imported: int = 0  # from a library of the original cly
    commits: list[str] = []
    redactions: dict[str, int] = {}
    unknown_records: dict[str, int] = {}
    problems: list[Problem] = []
    warnings: list[Problem] = []
    stores: list[Looked] = []


def last_problems(catalog: Catalog) -> dict[str, list[Problem]]:
    """Return, by agent, what its last captures could not read."""
    return msgspec.json.decode(catalog.note("problems") or "{}", type=dict[str, list[Problem]])
