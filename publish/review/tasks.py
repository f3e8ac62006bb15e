"""Define the two things that a catch-up can ask for: a report, or a filing plan."""

from collections.abc import Container, Sequence
from typing import Protocol

import msgspec

from cly.ingest.redaction import Redactor
from cly.publish.inert import inert_line
from cly.publish.notes.inert_note import inert_answer
from cly.publish.notes.plan import Note, Proposal, check_notes, make_plan, read_proposal
from cly.publish.review.model import RETRY_HINT
from cly.store.errors import ClyError
from cly.store.model import Entry
from cly.store.system.controls import without_controls
from cly.store.tree.receipts import Kind
from cly.store.tree.reviews import Suffix


class Task(Protocol):
    awaits: Kind  # the receipt that the sessions lack
    suffix: Suffix
    is_filing: bool

    def accept(self, answer: str, sessions: Container[str]) -> str:
        """Return the answer as it is stored: checked, and without secrets."""

    def as_data(self, result: str) -> object:
        """Return a stored result as it is shown to the model that reconciles."""

    def document(self, result: str, entries: Sequence[Entry], model: str) -> str:
        """Return the text of the final file."""


class ReportTask(Task):
    awaits: Kind = "review"
    suffix: Suffix = "review.md"
    is_filing = False

    def accept(self, answer: str, sessions: Container[str]) -> str:
        return without_controls(Redactor.configured().text(answer).encode()).decode()

    def as_data(self, result: str) -> object:
        return result

    def document(self, result: str, entries: Sequence[Entry], model: str) -> str:
        names = (inert_line(entry.name) for entry in entries)
        sources = without_controls("".join(f"- {name}\n" for name in names).encode()).decode()
        credit = f"Written by a model ({model}). Nobody has checked its judgments."
        return f"{inert_answer(result)}\n\n---\n\n{credit} It read:\n\n{sources}"


class PlanTask(Task):
    awaits: Kind = "filing"
    suffix: Suffix = "plan.json"
    is_filing = True

    def accept(self, answer: str, sessions: Container[str]) -> str:
        clean = Redactor.configured().text
        try:
            proposed = read_proposal(answer).notes
            notes = [Note(clean(note.path), clean(note.content), note.sources) for note in proposed]
            check_notes(notes, sessions)
        except ClyError as error:
            message = f"The model's answer is no valid plan. {clean(error.message)}"
            raise ClyError(message, hint=RETRY_HINT, code="model-invalid") from None
        return msgspec.json.encode(Proposal(tuple(notes))).decode()

    def as_data(self, result: str) -> object:
        return read_proposal(result)

    def document(self, result: str, entries: Sequence[Entry], model: str) -> str:
        revisions = {entry.name: entry.revision for entry in entries}
        proposed = read_proposal(result).notes
        notes = [Note(note.path, inert_answer(note.content), note.sources) for note in proposed]
        plan = make_plan(notes, revisions)
        return msgspec.json.format(msgspec.json.encode(plan)).decode() + "\n"
