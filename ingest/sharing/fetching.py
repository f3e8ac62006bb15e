"""Bring the library of teammates' sessions up to their verified parts."""

import shlex
from concurrent.futures import Future
from contextlib import closing
from functools import cached_property
from pathlib import Path

from cly.ingest.redaction import Redactor
from cly.ingest.sharing.session_file import owned_folder, unpack
from cly.store.bundles.errors import BundleOverLimit, BundleUnreadable
from cly.store.errors import ClyError, FormatTooNew, MalformedState
from cly.store.library import Library
from cly.store.remotes.encryption import Keys, WrongKey
from cly.store.remotes.errors import FileMissing
from cly.store.shares.files import UNREADABLE, PartFile, ShareFiles, member_id
from cly.store.shares.memory import Member, Memory, remember
from cly.store.shares.parts import Listed, Part, PartRefused, fingerprint, origin_mark
from cly.store.shares.report import ShareReport
from cly.store.shares.team_library import Held, Holding, TeamLibrary
from cly.store.system.progress import Progress

_BAD_SESSION = (*UNREADABLE, BundleUnreadable, BundleOverLimit, FormatTooNew, MalformedState)


class Fetcher:
    """A fetcher takes each member by themselves, so that what is wrong with one stops no other."""

    def __init__(
        self,
        library: Library,
        team: TeamLibrary,
        files: ShareFiles,
        memory: Memory,
        report: ShareReport,
        *,
        dry_run: bool,
    ) -> None:
        self._library, self._team, self._files, self._share = library, team, files, files.share
        self._memory, self._report, self._dry_run = memory, report, dry_run

    def fetch(self, progress: Progress) -> None:
        listing, names = self._files.part_files(), {member_id(n): n for n in self._memory.members}
        members = sorted((listing.keys() | names.keys()) - {member_id(self._share.member)})
        for number, member in enumerate(members, 1):
            if member in listing:
                self._follow(member, listing[member], names.get(member))
            elif self._memory.members[names[member]].sessions:
                message = f"The part of {names[member]} is missing from {self._report.url}."
                hint = "What you have of it stays. Their next sync writes it again."
                self._report.warn("share-part-missing", message, hint)
            progress(number, len(members))

    def _follow(self, member: str, files: list[PartFile], name: str | None) -> None:
        holding = self._team.holding(self._share.id, member)
        stamp = " ".join(f"{file.key}:{file.size}" for file in files)
        if name and holding.stamp == stamp:
            return
        parts = [self._trusted(file, name) for file in files]
        part = next(filter(None, parts), None)
        if not part:
            return
        known = self._memory.members.get(part.member)
        if known and part.sequence < known.sequence:
            message = f"The part of {part.member} is older than one that was seen before."
            hint = "It is passed over. Their next sync writes a new one."
            self._report.fail("share-rolled-back", message, hint)
            return
        if not known:
            self._report.new_members[part.member] = fingerprint(part.key)
        offered = known.offered_key if known and not all(parts) else ""
        self._memory.members[part.member] = Member(
            part.key, part.sequence, len(part.sessions), offered
        )
        if self._dry_run:
            self._report.pulled += len(_changed(part, holding))
            self._report.removed += len(holding.sessions.keys() - part.sessions.keys())
            return
        remember(self._share, self._memory)
        is_whole = self._take(member, part, holding) and all(parts)
        holding.stamp = stamp if is_whole else ""
        self._team.keep(self._share.id, member, holding)

    def _trusted(self, file: PartFile, name: str | None) -> Part | None:
        """Return the part in a file if its member's key has signed it, and else report why not."""
        what = f"The part of {name}" if name else f"The part {file.key}"
        try:
            part = self._files.read_part(file)
        except FileMissing:  # Its member has replaced it just now.
            return None
        except WrongKey:
            own = shlex.quote(Keys(key_file=self._share.key).recipients[0])
            hint = f"Ask that teammate to run `cly share add` again with --recipient {own}"
            message = f"{what} is not encrypted to your key."
            self._report.warn(WrongKey.code, message, hint)
            return None
        except (*UNREADABLE, FormatTooNew) as error:
            self._refuse(what, error)
            return None
        known = self._memory.members.get(part.member)
        if not known or known.key == part.key:
            return part
        known.offered_key = part.key
        message = (
            f"The part of {part.member} is refused, because another key has signed it: "
            f"{fingerprint(part.key)}, and not {fingerprint(known.key)}."
        )
        hint = (
            "If `cly share list` shows the new key on their machine, "
            f"run `cly share trust {self._report.share} {part.member}`."
        )
        self._report.fail("share-key-changed", message, hint)
        return None

    def _take(self, member: str, part: Part, holding: Holding) -> bool:
        """Make the holding what the part lists, and tell whether nothing remains to be fetched."""
        holding.stamp, is_whole = "", True
        for folder in holding.sessions.keys() - part.sessions.keys():
            self._drop(holding, folder)
        wanted = {}
        for folder, listed in _changed(part, holding).items():
            held = holding.sessions.get(folder)
            if (held and not held.folder) or self._is_own(folder, listed):
                self._drop(holding, folder)
                holding.sessions[folder] = Held(listed.digest, "")
            elif not held and self._team.has(owned_folder(folder, part.member)):
                is_whole = False  # Another share has brought it.
            else:
                wanted[folder] = listed
        self._team.keep(self._share.id, member, holding)
        with closing(self._files.downloads(part.member, [*wanted.values()])) as files:
            for (folder, listed), file in zip(wanted.items(), files, strict=True):
                is_whole &= self._store(part.member, folder, listed, file, holding)
                self._team.keep(self._share.id, member, holding)
        return is_whole

    def _store(
        self, owner: str, folder: str, listed: Listed, file: Future[Path], holding: Holding
    ) -> bool:
        transaction = self._team.transaction
        batch = transaction.batch()
        try:
            entry = unpack(batch, file.result(), folder, owner, self._share, self._redactor)
            transaction.objects.adopt(batch)
        except _BAD_SESSION as error:
            # The state that is here may be one that its owner has redacted since.
            self._drop(holding, folder)
            self._refuse(f"A session of {owner}", error)
            return False
        finally:
            batch.discard()
        self._team.put(entry)
        holding.sessions[folder] = Held(listed.digest, entry.folder)
        self._report.pulled += 1
        self._report.received_bytes += listed.size
        return True

    def _drop(self, holding: Holding, folder: str) -> None:
        if held := holding.sessions.pop(folder, None):
            self._team.remove(held)
            self._report.removed += bool(held.folder)

    def _is_own(self, folder: str, listed: Listed) -> bool:
        """Tell whether the user's library has this session, from the machine that captured it."""
        found = folder in self._own_folders and self._library.catalog.entry_at(folder)
        return bool(found and listed.origin and origin_mark(found.session) == listed.origin)

    def _refuse(self, what: str, error: ClyError) -> None:
        message = f"{what} is refused. {error.message}"
        if isinstance(error, FileMissing):
            hint = "The next sync tries again."
            self._report.warn("share-part-missing", f"{what} has not arrived yet.", hint)
        elif isinstance(error, FormatTooNew):
            self._report.fail(error.code, message, error.hint)
        else:
            hint = "Nothing of it was taken. Its owner mends it with `cly share add` and a sync."
            self._report.fail(PartRefused.code, message, hint)

    @cached_property
    def _own_folders(self) -> set[str]:
        return set(self._library.catalog.trees())

    @cached_property
    def _redactor(self) -> Redactor:
        return Redactor.configured()


def _changed(part: Part, holding: Holding) -> dict[str, Listed]:
    digests = {folder: held.digest for folder, held in holding.sessions.items()}
    return {name: each for name, each in part.sessions.items() if digests.get(name) != each.digest}
