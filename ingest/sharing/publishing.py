"""Make this member's part say what the library allows now, and leave nothing else there."""

import hashlib
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

import msgspec

from cly.ingest.pipeline.scrubbing import RuleScrubber
from cly.ingest.sharing.selection import Selection
from cly.ingest.sharing.session_file import MOST_BYTES, pack
from cly.store.bundles.spool import scratch_folder
from cly.store.config.file import read_config
from cly.store.errors import ClyError, LibraryDamaged
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.shares.files import UNREADABLE, ShareFiles, member_id
from cly.store.shares.memory import (
    Member,
    Memory,
    Sent,
    recall_sent,
    remember,
    remember_sent,
    signing_secret,
)
from cly.store.shares.parts import FORMAT, Listed, Part, origin_mark, public_key
from cly.store.shares.report import HeldBack, ShareReport
from cly.store.system.progress import Progress, no_progress
from cly.store.version import VERSION


class Publisher:
    def __init__(self, files: ShareFiles, memory: Memory, report: ShareReport) -> None:
        self._files, self._share, self._memory, self._report = files, files.share, memory, report
        self._secret, self._scrubber = signing_secret(self._share), RuleScrubber()
        self._key = public_key(self._secret)
        self._part_files = files.part_files().get(member_id(self._share.member), [])
        self._current, self._present = self._own_part(), files.own_files()
        self._sent = recall_sent(self._share)

    def publish(
        self, library: Library, *, adds: bool, dry_run: bool, progress: Progress = no_progress
    ) -> None:
        """Bring the part up to date. Without `adds`, no session goes there that is not there."""
        selection = Selection(library, self._share)
        sent_before = {folder for folder, sent in self._sent.items() if sent.listed}
        there = self._current.sessions.keys() if self._current else sent_before
        entries = [entry for entry in selection.chosen if adds or entry.folder in there]
        kept = {entry.folder for entry in selection.chosen}
        known = {sent.held_back for sent in self._sent.values()}
        self._sent = {folder: sent for folder, sent in self._sent.items() if folder in kept}
        self._sent |= {each.session: Sent("", held_back=each) for each in selection.forks}
        try:
            with self._files.storage.together():
                sessions = {}
                for number, entry in enumerate(entries, 1):
                    if listed := self._send(library, selection, entry, dry_run):
                        sessions[entry.folder] = listed
                    progress(number, len(entries))
                self._count(sessions)
                if not dry_run:
                    self._write(sessions)
        finally:
            if not dry_run:  # An interrupted upload goes on where it stopped.
                remember_sent(self._share, self._sent)
        held = (sent.held_back for sent in self._sent.values())
        self._report.held_back = [each for each in held if each and each not in known]

    def empty(self) -> None:
        """Leave a part without sessions, by which the teammates drop all of this member's."""
        self._count({})
        with self._files.storage.together():
            self._write({})
        remember_sent(self._share, {})

    def claim_name(self) -> None:
        if not self._current:
            self.empty()

    def _own_part(self) -> Part | None:
        for file in self._part_files:
            with suppress(*UNREADABLE):
                if (part := self._files.read_part(file)).key == self._key:
                    return part
        name = self._share.member
        if self._part_files and name not in self._memory.members:
            raise ClyError(
                f"Another machine has the name {name} in {self._report.url}.",
                hint="Run `cly share add` again, with --as and a name for this machine.",
                code="share-name-taken",
            )
        if self._part_files:
            message = f"The part of {name} was damaged, or written with another key."
            hint = "It is written anew. If that recurs, another machine is using your name."
            self._report.warn("share-part-replaced", message, hint)
        return None

    def _send(
        self, library: Library, selection: Selection, entry: Entry, dry_run: bool
    ) -> Listed | None:
        facts = [self._basis, selection.stamp, entry.tree, entry.session.title, entry.tags]
        source, old = _hash(facts), self._sent.pop(entry.folder, None)
        there = old.listed if old and self._is_present(old.listed) else None
        if old and old.source == source and (there or old.held_back):
            self._sent[entry.folder] = old
            return there
        try:
            if cause := self._excess(entry) or selection.objection(entry):
                self._sent[entry.folder] = Sent(source, held_back=HeldBack(entry.name, cause))
                return None
            listed = self._upload(library, entry, there, dry_run)
        except LibraryDamaged as error:  # One damaged session must not hold up a withdrawal.
            self._report.fail(error.code, error.message, error.hint)
            return None
        self._sent[entry.folder] = Sent(source, listed)
        return listed

    def _upload(
        self, library: Library, entry: Entry, there: Listed | None, dry_run: bool
    ) -> Listed:
        with scratch_folder() as folder:
            digest = pack(library, entry, self._share, self._scrubber, path := folder / "session")
            name = self._files.file_name(digest)
            if there and there.file == name:
                return there
            size = path.stat().st_size if dry_run else self._files.upload(name, path)
        self._report.sent_bytes += size
        self._report.pushed += 1
        return Listed(name, size, digest, origin_mark(entry.session))

    def _excess(self, entry: Entry) -> str:
        size = 0 if self._share.prose_only else sum(file.size for file in entry.session.native)
        return f"it is over {MOST_BYTES >> 31} GiB" if size > MOST_BYTES // 2 else ""

    def _is_present(self, listed: Listed | None) -> bool:
        return bool(listed and self._present.get(self._files.own_key(listed.file)) == listed.size)

    @cached_property
    def _basis(self) -> str:
        """Return a hash of all but the session itself that decides what its file holds."""
        config = read_config()
        tables = [config.get(name) for name in ("redaction", "exclude", "projects")]
        return _hash([VERSION, tables, self._share, self._files.readers])

    def _count(self, sessions: Iterable[str]) -> None:
        before = self._current.sessions if self._current else {}
        self._report.withdrawn = len(before.keys() - sessions)

    def _write(self, sessions: dict[str, Listed]) -> None:
        """Write the new part after its files, and only then delete what it no longer names."""
        name, part = self._share.member, self._current
        last = self._memory.members.get(name) or Member(self._key)
        is_outdated = not part or part.sessions != sessions or part.sequence < last.sequence
        if not part or is_outdated or part.readers != self._files.readers:
            # By the clock, no two parts have one name, which is how others notice a change.
            microseconds = int(time.time() * 1e6)
            sequence = max(last.sequence, part.sequence if part else 0, microseconds) + 1
            part = Part(FORMAT, name, self._key, sequence, sessions, self._files.readers)
            self._files.write_part(part, self._secret)
        self._memory.members[name] = Member(self._key, part.sequence, len(sessions))
        remember(self._share, self._memory)
        stale = [file.key for file in self._part_files if file.key != self._files.part_key(part)]
        stale += self._present.keys() - {self._files.own_key(s.file) for s in sessions.values()}
        for key in stale:
            self._files.storage.delete(key)


def _hash(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="deterministic")).hexdigest()[:32]
