"""Create a plan's notes, uploading each once, and record them step by step."""

from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Literal, NamedTuple

import msgspec

from cly.publish.notes.outcome import NoteOutcome, Status, failed, only_note_writer, vault_is_silent
from cly.publish.notes.plan import Note, Plan
from cly.publish.vault.paths import DestinationRefused, VaultListing
from cly.publish.vault.staging import Stage, fingerprint
from cly.publish.vault.vault import NotVerified, Staged, Vault
from cly.store.errors import ClyError
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.system.progress import Progress, no_progress
from cly.store.tree.receipts import Kind, Receipts, write_receipt
from cly.store.tree.reviews import staging_folder

_NEW_PLAN = "Make a new plan with `cly document catch-up --filing-plan`. Nothing was written."


class Filing(msgspec.Struct, frozen=True):
    outcome: Literal["filed", "incomplete", "no-findings", "dry-run"]
    filed: list[str]  # the sessions whose revisions now have a filing receipt
    notes: list[NoteOutcome]


class _Step(NamedTuple):
    note: Note
    sources: list[Entry]
    key: str  # names this note of this plan in receipts
    uploaded: set[str]  # the fingerprints of the bytes that were given to a writer before
    sends: bool  # otherwise the earlier upload is only checked

    @property
    def sessions(self) -> list[str]:
        return [entry.name for entry in self.sources]


def file_plan(
    library: Library,
    vault: Vault,
    plan: Plan,
    *,
    retry: bool = False,
    dry_run: bool = False,
    progress: Progress = no_progress,
) -> Filing:
    """Put a plan's notes into the vault.

    `retry` uploads again the notes that were tried before and are not in the vault.
    """
    if not plan.notes:
        return Filing("no-findings", [], [])
    with nullcontext() if dry_run else only_note_writer():
        steps = _decide(library, vault, plan, retry)
        if dry_run:
            return Filing("dry-run", [], [_forecast(step) for step in steps])
        outcomes: list[NoteOutcome] = []
        for step in steps:
            try:
                status = _carry_out(library, vault, step)
                outcomes.append(NoteOutcome(step.note.path, step.sessions, status))
            except (ClyError, OSError) as error:
                outcomes.append(failed(step.note.path, step.sessions, error))
            progress(len(outcomes), len(steps))
            if vault_is_silent(outcomes):
                break
        if any(outcome.status == "failed" for outcome in outcomes):
            return Filing("incomplete", [], outcomes)
        sources = {entry.name: entry for step in steps for entry in step.sources}
        _record(library, "filing", sources.values(), "", "File a plan")
        for step in steps:
            Stage(staging_folder(library) / step.key).clear()
        return Filing("filed", list(sources), outcomes)


def _decide(library: Library, vault: Vault, plan: Plan, retry: bool) -> list[_Step]:
    """Check every source and destination. Writes nothing."""
    entries = {entry.name: entry for entry in library.sessions()}
    uploads, verified = Receipts(library, "upload"), Receipts(library, "note")
    plan_key = fingerprint(msgspec.json.encode(plan.notes))
    listing, steps = VaultListing(vault), []
    for note in plan.notes:
        names = dict.fromkeys(source.name for source in note.sources)
        sources = [_current(entries.get(name), name, plan) for name in names]
        key = fingerprint(f"{plan_key} {note.path}".encode())
        uploaded, exists = _fingerprints(uploads, sources, key), listing.exists(note.path)
        if exists and not uploaded:
            raise DestinationRefused(note.path, "a note is already there")
        # A note that was verified and is gone was moved or deleted by the user.
        never_arrived = vault.is_direct and not _fingerprints(verified, sources, key)
        sends = not uploaded or (not exists and (retry or never_arrived))
        steps.append(_Step(note, sources, key, uploaded, sends))
    return steps


def _current(entry: Entry | None, name: str, plan: Plan) -> Entry:
    if not entry:
        message = f"The plan cites {name}, which is not in the library."
        raise ClyError(message, hint=_NEW_PLAN, code="source-unknown")
    if entry.revision != plan.source_revisions[name]:
        message = f"{name} has changed since the plan was made."
        raise ClyError(message, hint=_NEW_PLAN, code="source-stale")
    return entry


def _fingerprints(receipts: Receipts, sources: Sequence[Entry], key: str) -> set[str]:
    details = (detail.partition(".") for _, detail in receipts.of(sources[0].session))
    return {content for note, _, content in details if note == key}


def _forecast(step: _Step) -> NoteOutcome:
    status: Status = "would-create" if step.sends else "would-verify"
    return NoteOutcome(step.note.path, step.sessions, status)


def _carry_out(library: Library, vault: Vault, step: _Step) -> Status:
    path, stage = step.note.path, Stage(staging_folder(library) / step.key)
    note = _uploaded_before(vault, stage, step)
    note = note or stage.prepared(vault, step.note.content.encode(), path)
    detail = f"{step.key}.{fingerprint(note.data)}"
    if step.sends:
        # Recorded first: after a crash, the note in the vault must be known as this plan's.
        _record(library, "upload", step.sources, detail, "Begin to file a note")
        vault.upload(note, path, None)
    try:
        vault.check(note, path)
    except NotVerified as error:
        error.hint = (
            "cly does not write it a second time. Look at the note in the vault; "
            "if it is missing, or once you have removed it, pass --retry."
        )
        raise
    _record(library, "note", step.sources, detail, "Verify a filed note")
    return "created" if step.sends else "verified"


def _uploaded_before(vault: Vault, stage: Stage, step: _Step) -> Staged | None:
    """Return the bytes of the first try: staged here, or else recognised in the vault by hash."""
    if not step.uploaded:
        return None
    for note in stage.uploads():
        if fingerprint(note.data) in step.uploaded:
            return note
    found = vault.read(step.note.path)
    return stage.copy(found) if found and fingerprint(found) in step.uploaded else None


def _record(
    library: Library, kind: Kind, entries: Iterable[Entry], detail: str, subject: str
) -> None:
    with library.transaction() as transaction:
        for entry in entries:
            write_receipt(transaction, kind, entry, detail)
        transaction.commit(subject)
