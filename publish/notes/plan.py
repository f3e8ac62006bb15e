"""Read filing plans, and make the checks that need no vault. A plan is untrusted."""

import os
import re
from collections.abc import Container, Mapping, Sequence
from typing import TypeVar

import msgspec

from cly.publish.vault.paths import DestinationRefused, check_spelling, folded
from cly.store.errors import ClyError, FormatTooNew
from cly.store.system.encoding import decode_text

SCHEMA = 1

T = TypeVar("T")
_MOST_BYTES = 32 << 20
_MOST_NOTES = 1000


class Source(msgspec.Struct, frozen=True):
    agent: str
    session_id: str  # ID~SIDE for a further side of a session that diverged

    @property
    def name(self) -> str:
        return f"{self.agent}:{self.session_id}"


class Note(msgspec.Struct, frozen=True):
    path: str
    content: str
    sources: tuple[Source, ...]


class Proposal(msgspec.Struct, frozen=True):
    """This says what a model answers."""

    notes: tuple[Note, ...]


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    schema: int
    outcome: str = "proposed"  # or no-findings
    source_revisions: Mapping[str, str]  # by AGENT:ID
    notes: tuple[Note, ...]


class _Versioned(msgspec.Struct):
    schema: int


class PlanInvalid(ClyError):
    code = "plan-invalid"

    def __init__(self, cause: str) -> None:
        super().__init__(
            f"The plan is refused: {cause}.",
            hint="Correct it, or make a new one with `cly document catch-up --filing-plan`.",
        )


def make_plan(notes: Sequence[Note], revisions: Mapping[str, str]) -> Plan:
    outcome = "proposed" if notes else "no-findings"
    return Plan(schema=SCHEMA, outcome=outcome, source_revisions=revisions, notes=tuple(notes))


def read_plan(path: str) -> Plan:
    path = os.path.expanduser(path)
    if not os.path.exists(path) or os.path.isdir(path):
        raise PlanInvalid(f"there is no file {path}")
    with open(path, "rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise PlanInvalid(f"it is larger than {_MOST_BYTES >> 20} MiB")
    text = _unfenced(decode_text(data, guess_for=path))
    schema = _decode(text, _Versioned).schema
    if schema > SCHEMA:
        raise FormatTooNew(path, schema)
    if schema != SCHEMA:
        raise PlanInvalid(f"there is no schema {schema}")
    plan = _decode(text, Plan)
    check_notes(plan.notes, plan.source_revisions)
    return plan


def read_proposal(answer: str) -> Proposal:
    """Read an answer that is one JSON object, bare or in one code fence.

    An object with words around it is refused, since it may be an example.
    """
    return _decode(_unfenced(answer), Proposal)


def check_notes(notes: Sequence[Note], known_sources: Container[str]) -> None:
    if len(notes) > _MOST_NOTES:
        raise PlanInvalid(f"it has more than {_MOST_NOTES:,} notes")
    for note in notes:
        check_spelling(note.path)
        if not note.content.strip() or "\0" in note.content:
            raise PlanInvalid(f"the note {note.path!r} has no text")
        if not note.sources:
            raise PlanInvalid(f"the note {note.path!r} cites no session")
        for source in note.sources:
            if source.name not in known_sources:
                raise PlanInvalid(f"it cites {source.name[:200]!r}, which it was not made from")
    _check_apart([note.path for note in notes])


def _check_apart(paths: Sequence[str]) -> None:
    """Check that no two notes meet at one name, or spell one folder in two ways."""
    claimed: dict[str, str | None] = {}  # a folder's spelling; None for a note
    for path in paths:
        names = path.split("/")
        for depth in range(1, len(names) + 1):
            reached = "/".join(names[:depth])
            claim = reached if depth < len(names) else None
            if folded(reached) in claimed and (not claim or claimed[folded(reached)] != claim):
                raise DestinationRefused(path, f"another note of the plan also uses {reached!r}")
            claimed[folded(reached)] = claim


def _unfenced(text: str) -> str:
    fenced = re.fullmatch(r"(`{3,9})(?:json)?[ \t\r]*\n(.*)\n\1", text.strip(), re.DOTALL | re.I)
    return fenced[2] if fenced else text


def _decode(text: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except (ValueError, RecursionError) as error:
        raise PlanInvalid(f"it is not the JSON object of a plan ({error})") from None
