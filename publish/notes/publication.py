"""Publish one note for each conversation, with a receipt once the vault has verified it."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import msgspec

from cly.publish.notes.inert_note import inert_transcript
from cly.publish.notes.naming import Layout
from cly.publish.notes.outcome import NoteOutcome, Status, failed, only_note_writer, vault_is_silent
from cly.publish.notes.placement import Placement
from cly.publish.notes.session_note import OldNote, compose, read_old_note
from cly.publish.pending import conversations
from cly.publish.vault.staging import Stage, fingerprint
from cly.publish.vault.vault import NotVerified, Staged, Vault
from cly.store.caches.documents import markdown_document
from cly.store.errors import ClyError
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.system.progress import Progress, no_progress
from cly.store.system.text import count
from cly.store.tree.receipts import Receipts, write_receipt
from cly.store.tree.reviews import staging_folder


class PublishOptions(msgspec.Struct, frozen=True, kw_only=True):
    which: Filter = Filter()
    layout: Layout = Layout()
    again: bool = False  # also the revisions that have a receipt
    replace_edited: bool = False
    dry_run: bool = False


class Publication(msgspec.Struct, frozen=True):
    published: int
    pending: int
    notes: list[NoteOutcome]


def publish(
    library: Library, vault: Vault, request: PublishOptions, progress: Progress = no_progress
) -> Publication:
    with nullcontext() if request.dry_run else only_note_writer():
        receipts = Receipts(library, "publication")
        entries = conversations(library, request.which)[::-1]
        entries = entries if request.again else receipts.pending(entries)
        if not entries:
            return Publication(0, 0, [])
        publisher = _Publisher(library, vault, request, receipts)
        outcomes: list[NoteOutcome] = []
        try:
            for entry in entries:
                outcomes.append(publisher.attempt(entry))
                progress(len(outcomes), len(entries))
                if vault_is_silent(outcomes):
                    break
        finally:
            _record(library, publisher.verified)
        done = len(publisher.verified)
        return Publication(done, len(entries) - done, outcomes)


class _Publisher:
    def __init__(
        self, library: Library, vault: Vault, request: PublishOptions, receipts: Receipts
    ) -> None:
        self._library = library
        self._vault = vault
        self._request = request
        self._receipts = receipts
        self._placement = Placement(vault, request.layout)
        self.verified: list[Entry] = []

    def attempt(self, entry: Entry) -> NoteOutcome:
        path = None
        try:
            was_published = bool(self._receipts.of(entry.session))
            path, exists = self._placement.place(entry, was_published=was_published)
            found = self._vault.read(path) if exists else None
            if self._request.dry_run:
                self._draft(entry, path, found)
                return NoteOutcome(path, [entry.name], "would-update" if exists else "would-create")
            status = self._write(entry, path, found)
        except (ClyError, OSError) as error:
            return failed(path, [entry.name], error)
        self.verified.append(entry)
        return NoteOutcome(path, [entry.name], status)

    def _write(self, entry: Entry, path: str, found: bytes | None) -> Status:
        vault, stage = self._vault, Stage(_stages(self._library, entry) / entry.revision)
        note = _left_by_earlier_try(stage, found)
        if not note:
            draft = self._draft(entry, path, found)
            note = stage.copy(draft) if draft == found else stage.prepared(vault, draft, path)
        if note.data != found:
            if found is not None:
                self._check_mount(stage.copy(found), path)
            vault.upload(note, path, found)
        vault.check(note, path)
        return "created" if found is None else "verified" if note.data == found else "updated"

    def _check_mount(self, mounted: Staged, path: str) -> None:
        try:
            self._vault.check(mounted, path)
        except NotVerified:
            raise ClyError(
                f"The writer cannot confirm that the local copy of {path} is current.",
                hint="Let the vault finish syncing, then run the command again.",
                code="note-stale",
            ) from None

    def _draft(self, entry: Entry, path: str, found: bytes | None) -> bytes:
        transcript = inert_transcript(self._library, entry)
        if found is None:
            return compose(entry, transcript)
        # A note from an earlier version holds the library's Markdown as it is.
        plain = b"".join(markdown_document(self._library.objects, entry)).decode()
        old = read_old_note(found, path, entry, [transcript, plain])
        if not self._request.replace_edited:
            self._refuse_loss(entry, path, old)
        return compose(entry, transcript, old)

    def _refuse_loss(self, entry: Entry, path: str, old: OldNote) -> None:
        if old.is_edited and self._vault.is_direct:
            raise ClyError(
                f"{path} was edited, so it is left as it is.",
                hint="Move your text above `<!-- cly transcript`, or pass --replace-edited.",
                code="note-edited",
            )
        ours = {revision for revision, _ in self._receipts.of(entry.session)}
        if old.messages > entry.session.message_count and old.revision not in ours:
            raise ClyError(
                f"{path} holds more of the conversation than this library does.",
                hint="Run `cly sync`, or pass --replace-edited.",
                code="note-ahead",
            )


def _stages(library: Library, entry: Entry) -> Path:
    """Return the folder that holds a stage for each revision of the session that was tried."""
    return staging_folder(library) / fingerprint(entry.name.encode())


def _left_by_earlier_try(stage: Stage, found: bytes | None) -> Staged | None:
    """Return the staged note that an interrupted upload left in the vault, whole or its start."""
    if found is None:
        return None
    return next((note for note in stage.uploads() if note.data.startswith(found)), None)


def _record(library: Library, entries: Sequence[Entry]) -> None:
    if not entries:
        return
    with library.transaction() as transaction:
        for entry in entries:
            write_receipt(transaction, "publication", entry)
        transaction.commit(f"Publish {count(len(entries), 'note')}")
    for entry in entries:
        Stage(_stages(library, entry)).clear()
