"""Read and write the files of a share: its marker, each member's part, and their sessions."""

import hashlib
import re
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec

from cly.store.bundles.archive import hash_file
from cly.store.bundles.spool import scratch_folder
from cly.store.config.locations import config_path
from cly.store.errors import ClyError, ConfigInvalid, FormatTooNew
from cly.store.remotes.address import Address
from cly.store.remotes.encryption import Keys, Undecryptable, WrongKey
from cly.store.remotes.errors import FileMissing, FileTooLarge
from cly.store.remotes.storage import Storage, is_litter
from cly.store.shares.parts import FORMAT, Listed, Part, PartRefused, sign, verified
from cly.store.shares.settings import Share
from cly.store.system.files import create_private

MARKER = "cly-share.json"
UNREADABLE = (PartRefused, WrongKey, Undecryptable, FileMissing, FileTooLarge)

_PARTS, _SESSIONS = "parts", "sessions"
_PART_NAME = re.compile(rf"{_PARTS}/([0-9a-f]{{16}})-([0-9]{{1,18}})(?:\.age)?")
_MOST_PART_BYTES = 64 << 20


class Marker(msgspec.Struct, frozen=True):
    """This says what a newcomer is told.

    Nobody signs it, so it is followed only while a share is added.
    """

    format: int
    project: tuple[str, ...] = ()  # see `Share.project_marks`
    recipients: tuple[str, ...] = ()  # of the first member; none where it is not encrypted


class PartFile(NamedTuple):
    sequence: int
    key: str
    size: int


def member_id(name: str) -> str:
    """Return what stands for a member in the names of files, which are never encrypted."""
    return hashlib.sha256(name.encode()).hexdigest()[:16]


class ShareFiles:
    """This reads every member's files in a share, and writes only those of `share.member`."""

    def __init__(self, share: Share, storage: Storage, keys: Keys | None) -> None:
        if Address(share.url).is_relative:
            message = f"The share's url {share.url!r} would be another folder in each directory."
            raise ConfigInvalid(message, hint=f"In {config_path()}, begin it with / or ~/.")
        self.share, self.storage, self.keys = share, storage, keys
        self._own, self._suffix = member_id(share.member), ".age" if keys else ""
        self.readers = keys.recipients if keys else ()

    def marker(self) -> Marker | None:
        try:
            marker = msgspec.json.decode(self.storage.read(MARKER), type=Marker)
        except FileMissing:
            return None
        except (ValueError, RecursionError, FileTooLarge):
            hint = "Delete that file, and run `cly share add` again."
            message = f"{MARKER} in {self.storage.url} is damaged."
            raise ClyError(message, hint=hint, code="share-missing") from None
        if marker.format > FORMAT:
            raise FormatTooNew(self.storage.url, marker.format)
        return marker

    def write_marker(self) -> None:
        marker = Marker(FORMAT, self.share.project_marks(), self.readers)
        self.storage.write(MARKER, msgspec.json.encode(marker) + b"\n")

    def refuse_foreign(self) -> None:
        """Refuse a place without a marker that holds anything but what is left of a share."""
        names = {name for name in self.storage.children() if not is_litter(name)}
        if strange := (names if _PARTS not in names else names - {_PARTS, _SESSIONS}):
            raise ClyError(
                f"{self.storage.url} holds something other than a share, such as {min(strange)!r}.",
                hint="Choose an empty folder, prefix or repository. Nothing was changed.",
                code="remote-foreign",
            )

    def part_files(self) -> dict[str, list[PartFile]]:
        """Return each member's part files by `member_id`, the newest first."""
        found: dict[str, list[PartFile]] = {}
        for key, size in self.storage.list(_PARTS):
            if name := _PART_NAME.fullmatch(key):
                found.setdefault(name[1], []).append(PartFile(int(name[2]), key, size))
        return {member: sorted(files, reverse=True) for member, files in found.items()}

    def read_part(self, file: PartFile) -> Part:
        data = self.storage.read(file.key, _MOST_PART_BYTES)
        part = verified(self.keys.unseal(data, "It") if self.keys else data)
        if file.key != self.part_key(part):
            raise PartRefused("It was signed under another name.")
        return part

    def write_part(self, part: Part, secret: bytes) -> None:
        data = sign(part, secret)
        self.storage.write(self.part_key(part), self.keys.seal(data) if self.keys else data)

    def downloads(
        self, member: str, wanted: Sequence[Listed]
    ) -> Generator[Future[Path], None, None]:
        """Yield each session's file in turn, while the next few are being fetched.

        A file is deleted when the next one is asked for.
        """
        at_once, started = self.storage.concurrency, deque[Future[Path]]()
        with scratch_folder() as folder, ThreadPoolExecutor(at_once) as threads:
            for turn in range(len(wanted)):
                for number in range(turn + len(started), min(turn + at_once + 1, len(wanted))):
                    path = folder / str(number)
                    started.append(threads.submit(self._download, member, wanted[number], path))
                yield started.popleft()
                (folder / str(turn)).unlink(missing_ok=True)

    def _download(self, member: str, listed: Listed, path: Path) -> Path:
        """Fetch a session, and return its file once it matches its part."""
        key = self._session_key(member_id(member), listed.file)
        self.storage.download(key, sealed := path.with_suffix(self._suffix))
        if self.keys:
            with sealed.open("rb") as source, create_private(path) as sink:
                self.keys.decrypt(source, sink, "It")
            sealed.unlink()
        if hash_file(path) != listed.digest:
            raise PartRefused("It is not what was signed, so it is forged or damaged.")
        return path

    def file_name(self, digest: str) -> str:
        """Return the name of a session's file, which changes with the keys that can read it."""
        return hashlib.sha256("\n".join([digest, *self.readers]).encode()).hexdigest()

    def upload(self, name: str, path: Path) -> int:
        """Store a session's file, and return its size there."""
        if self.keys:
            with path.open("rb") as source, create_private(path.with_name(name)) as sink:
                self.keys.encrypt(source, sink)
            path = path.with_name(name)
        self.storage.upload(self._session_key(self._own, name), path)
        return path.stat().st_size

    def own_files(self) -> dict[str, int]:
        """Return the size of each file in this member's folder, by its key."""
        return dict(self.storage.list(f"{_SESSIONS}/{self._own}", drafts=True))

    def own_key(self, name: str) -> str:
        return self._session_key(self._own, name)

    def _session_key(self, member: str, name: str) -> str:
        return f"{_SESSIONS}/{member}/{name}.tar.zst{self._suffix}"

    def part_key(self, part: Part) -> str:
        return f"{_PARTS}/{member_id(part.member)}-{part.sequence}{self._suffix}"


@contextmanager
def open_share(share: Share) -> Iterator[ShareFiles]:
    """Open a share that `cly share add` has made. An unmounted drive is not taken for a new one."""
    with Storage(share) as storage:
        files = ShareFiles(share, storage, Keys.of(share))
        if not files.marker():
            hint = "If it is on a drive, mount that. To begin it anew, run `cly share add` again."
            raise ClyError(f"{storage.url} holds no share.", hint=hint, code="share-missing")
        yield files
