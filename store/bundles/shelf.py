"""Put, fetch, list, delete and index the bundles of one store."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

import msgspec

from cly.store.bundles import index
from cly.store.bundles.archive import Bundle, hash_file, read_bundle, write_bundle
from cly.store.bundles.errors import BundleNotFound, BundleOverLimit, BundleUnreadable
from cly.store.bundles.manifest import Manifest, most_bytes
from cly.store.bundles.spool import Spool, scratch_folder
from cly.store.config.locations import data_home
from cly.store.errors import ClyError, FormatTooNew
from cly.store.remotes.encryption import MAGIC, Keys, Undecryptable, WrongKey
from cly.store.remotes.errors import FileMissing, FileTooLarge
from cly.store.remotes.storage import Storage
from cly.store.system.files import create_private

T = TypeVar("T")

_BUNDLES = "bundles"
_REF = re.compile(r"[0-9a-f]{64}")
_REF_PREFIX = re.compile(r"[0-9a-f]{6,64}")
_PACKING_BYTES = 256 << 20  # what headers and encryption can add to content that does not shrink


class Put(NamedTuple):
    ref: str
    size: int
    indexed: list[str]


class Listing(NamedTuple):
    sessions: list[tuple[str, index.Summary]]  # each with its ref, the most recently active first
    damaged: int
    locked: int  # encrypted, and not to our key


class Reindexed(msgspec.Struct, frozen=True):
    bundles: int
    written: list[str]
    removed: list[str]
    unreadable: dict[str, str]  # the cause, by ref
    skipped: dict[str, str]  # for lack of the key, a newer cly or a higher limit; entries stay


def is_ref(text: str, *, whole: bool = False) -> bool:
    return bool((_REF if whole else _REF_PREFIX).fullmatch(text.strip().lower()))


def default_store() -> str:
    named = os.environ.get("CLY_STORE") or os.environ.get("LOCHY_STORE")
    return named or os.path.join(data_home(), "store")


class Shelf:
    """This holds the bundles in one store, and their index.

    A bundle is written before its entries and deleted after them, so none points at nothing.
    """

    def __init__(self, storage: Storage, keys: Keys | None, recipients: Sequence[str]) -> None:
        self._storage = storage
        self._keys = keys
        self.recipients = recipients  # whom new bundles are encrypted to
        self.url, self.remote = storage.url, storage.remote

    @classmethod
    @contextmanager
    def open(
        cls, store: str | None, *, key: str | None = None, recipients: Sequence[str] = ()
    ) -> Iterator[Self]:
        """Open the shelf of `store`, or of the default store.

        `key` only opens bundles. `recipients` add to those of an encrypted remote.
        """
        with Storage.open(default_store() if store is None else store) as storage:
            remote = storage.remote
            readers = [*remote.recipients, *recipients]
            readers = [*Keys(readers, remote.key).recipients] if readers or remote.key else []
            key = key or remote.key or os.environ.get("CLY_KEY")
            yield cls(storage, Keys(key_file=key) if key else None, readers)

    def put(self, bundle: Bundle) -> Put:
        recipients = bundle.manifest.recipients
        with scratch_folder() as scratch:
            path = scratch / "plain"
            ref = write_bundle(bundle, path)
            if recipients:
                with path.open("rb") as plain, create_private(scratch / "sealed") as sealed:
                    Keys(recipients).encrypt(plain, sealed)
                path = scratch / "sealed"
            size = path.stat().st_size
            # Also when it is there: the bytes are the same, and this mends a damaged copy.
            self._storage.upload(f"{_BUNDLES}/{ref}", path)
        entries = index.entries_for(ref, bundle.manifest)
        for key, data in entries.items():
            self._write_entry(key, data, recipients)
        return Put(ref, size, list(entries))

    def resolve(self, name: str) -> str:
        """Return the ref that starts with `name`."""
        prefix = name.strip().lower()
        if is_ref(prefix, whole=True):
            return prefix
        found = [ref for ref in self._refs() if ref.startswith(prefix)] if is_ref(prefix) else []
        if not found:
            raise BundleNotFound(name, self.url)
        if len(found) > 1:
            message = f"{name} fits {len(found)} bundles in {self.url}."
            raise ClyError(message, hint="Give more of the ref.", code="ref-ambiguous")
        return found[0]

    @contextmanager
    def fetch(self, ref: str) -> Iterator[Bundle]:
        """Fetch a bundle, and yield it once it has passed every check."""
        with Spool() as spool:
            yield Bundle(self._read(ref, spool), spool)

    def sessions(self, branch: str | None) -> Listing:
        """List the sessions of one branch, or with None of all, reading nothing but the index."""
        folders = (
            [index.INDEX] if branch is None else [index.branch_folder(branch), index.ENCRYPTED]
        )
        keys = [key for folder in folders for key in self._entry_keys(folder)]
        locked = 0
        entries: list[index.IndexEntry | None] = []
        for key, data in zip(keys, self._each(self._read_entry, keys), strict=True):
            if data is None:
                locked += key.startswith(index.ENCRYPTED)
            else:
                entries.append(index.decode_entry(key, data))
        found = [
            (entry.ref, session)
            for entry in filter(None, entries)
            for session in entry.sessions
            if branch is None or session.branch == branch
        ]
        found.sort(key=lambda each: each[1].updated or "", reverse=True)
        return Listing(found, entries.count(None), locked)

    def delete(self, ref: str, *, dry_run: bool = False) -> list[str]:
        """Remove a bundle and its entries, which need not be readable. Returns their keys."""
        keys = [key for key in self._entry_keys(index.INDEX) if index.ref_in(key) == ref]
        if self._storage.size(f"{_BUNDLES}/{ref}") is not None:
            keys.append(f"{_BUNDLES}/{ref}")
        if not keys:
            raise BundleNotFound(ref, self.url)
        for key in [] if dry_run else keys:
            self._storage.delete(key)
        return keys

    def reindex(self, *, dry_run: bool = False) -> Reindexed:
        # The index is listed first: the entry of a save that runs meanwhile is then never
        # seen without its bundle.
        present = set(self._entry_keys(index.INDEX))
        refs = self._refs()
        wanted: dict[str, bytes] = {}
        readers: dict[str, Sequence[str]] = {}
        unreadable, skipped = {}, {}
        for ref, derived in zip(refs, self._each(self._derive, refs), strict=True):
            if isinstance(derived, Manifest):
                entries = index.entries_for(ref, derived)
                wanted |= entries
                readers |= dict.fromkeys(entries, derived.recipients)
            elif isinstance(derived, BundleUnreadable) and not isinstance(derived, BundleOverLimit):
                unreadable[ref] = derived.message
            elif not isinstance(derived, BundleNotFound):
                skipped[ref] = derived.message
        known = sorted(present & wanted.keys())
        stored = dict(zip(known, self._each(self._read_entry, known), strict=True))
        written = [key for key in sorted(wanted) if stored.get(key) != wanted[key]]
        removed = sorted(key for key in present - wanted.keys() if index.ref_in(key) not in skipped)
        if not dry_run:
            self._each(lambda key: self._write_entry(key, wanted[key], readers[key]), written)
            self._each(self._storage.delete, removed)
        return Reindexed(len(refs), written, removed, unreadable, skipped)

    def _derive(self, ref: str) -> Manifest | ClyError:
        try:
            manifest = self._read(ref, None)
        except (BundleUnreadable, BundleNotFound, WrongKey, FormatTooNew) as error:
            return error
        bare = (msgspec.structs.replace(session, native=()) for session in manifest.sessions)
        return msgspec.structs.replace(manifest, sessions=tuple(bare))

    def _read(self, ref: str, spool: Spool | None) -> Manifest:
        key = f"{_BUNDLES}/{ref}"
        size = self._storage.size(key)
        if size is None:
            self._storage.list(key)  # Unlike `size`, this tells a missing bucket apart.
            raise BundleNotFound(ref, self.url)
        if size > most_bytes() + _PACKING_BYTES:
            raise BundleOverLimit(f"it is larger than the limit of {most_bytes():,} bytes")
        with scratch_folder() as scratch:
            stored = scratch / "stored"
            try:
                self._storage.download(key, stored)
            except FileMissing:
                raise BundleNotFound(ref, self.url) from None
            plain = self._decrypted(stored)
            if hash_file(plain) != ref:
                raise BundleUnreadable("its bytes do not have the hash that names it")
            return read_bundle(plain, spool)

    def _decrypted(self, stored: Path) -> Path:
        with stored.open("rb") as source:
            if source.read(len(MAGIC)) != MAGIC:
                return stored
            if not self._keys:
                raise WrongKey(
                    "The bundle is encrypted.", hint="Give its key with --key FILE or CLY_KEY."
                )
            source.seek(0)
            try:
                with create_private(stored.with_name("plain")) as sink:
                    self._keys.decrypt(source, sink, "The bundle")
            except Undecryptable:
                raise BundleUnreadable("it is damaged and cannot be decrypted") from None
        return stored.with_name("plain")

    def _refs(self) -> list[str]:
        names = (each.key.partition("/")[2] for each in self._storage.list(_BUNDLES))
        return [name for name in names if _REF.fullmatch(name)]

    def _entry_keys(self, folder: str) -> list[str]:
        """Return the keys of the index entries in a folder.

        Files that are not named like an entry are someone else's.
        """
        keys = (each.key for each in self._storage.list(folder))
        ours = (f"{index.BY_BRANCH}/", f"{index.ENCRYPTED}/")
        return [key for key in keys if key.startswith(ours) and _REF.fullmatch(index.ref_in(key))]

    def _read_entry(self, key: str) -> bytes | None:
        """Return an entry's bytes: None if it is gone or locked, and empty if it is damaged."""
        try:
            if not key.startswith(index.ENCRYPTED):
                return self._storage.read(key)
            return self._keys.unseal(self._storage.read(key), key) if self._keys else None
        except (FileMissing, WrongKey):
            return None
        except (FileTooLarge, Undecryptable):
            return b""

    def _write_entry(self, key: str, data: bytes, recipients: Sequence[str]) -> None:
        self._storage.write(key, Keys(recipients).seal(data) if recipients else data)

    def _each(self, work: Callable[[str], T], keys: Sequence[str]) -> list[T]:
        if self._storage.is_folder or len(keys) < 2:
            return list(map(work, keys))
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(self._storage.concurrency) as pool:
            return list(pool.map(work, keys))
