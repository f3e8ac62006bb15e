"""Find which sessions still wait for a review, a filing or a publication."""

import msgspec

from cly.store.config.file import read_config
from cly.store.filters import Filter
from cly.store.git.objects import look_up
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.tree.receipts import RECEIPTS, Kind, Receipts

# Model calls run in a folder of this name. They ask the agent to keep no history, but a
# profile's wrapper may keep one all the same.
MODEL_CALL_FOLDER = ".cly-model-call-"

_EVERYTHING = Filter()


class PendingCounts(msgspec.Struct, frozen=True):
    reviews: int
    filings: int
    publications: int

    def __str__(self) -> str:
        return (
            f"{self.reviews:,} to review, {self.filings:,} to file, "
            f"{self.publications:,} to publish"
        )


def uses_notes(library: Library) -> bool:
    """Return whether a vault is remembered, or anything was ever reviewed, filed or published."""
    return "notes" in read_config() or bool(look_up(library.objects, library.tree(), RECEIPTS))


def conversations(library: Library, which: Filter = _EVERYTHING) -> list[Entry]:
    """Return the sessions that notes are made from, the most recently active first."""
    entries = library.sessions(which)
    return [entry for entry in entries if MODEL_CALL_FOLDER not in (entry.session.directory or "")]


def pending(library: Library, kind: Kind, which: Filter = _EVERYTHING) -> list[Entry]:
    return Receipts(library, kind).pending(conversations(library, which))


def pending_counts(library: Library) -> PendingCounts:
    entries = conversations(library)
    kinds: tuple[Kind, ...] = ("review", "filing", "publication")
    return PendingCounts(*(len(Receipts(library, kind).pending(entries)) for kind in kinds))
