"""Read and write a remote's files, with encryption where the remote has it."""

import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from cly.store.errors import ClyError
from cly.store.remotes.encryption import Keys, Undecryptable, WrongKey
from cly.store.remotes.errors import FileMissing, FileTooLarge
from cly.store.remotes.storage import Storage, is_litter
from cly.store.sync.records import (
    HEADS,
    MARK,
    PACKS,
    Head,
    Mark,
    PackIndex,
    RemoteDamaged,
    decode_index,
    decode_record,
    name_of,
)
from cly.store.system.files import create_private, is_draft, write_atomic

T = TypeVar("T")
U = TypeVar("U")

_BUFFER_BYTES = 1 << 20  # age moves 8 KB at a time
_PACK_ENDINGS = {1: "pack", 2: "pack.zst"}  # by format
_PACK_FILE = r"packs/([0-9a-f]{32})\.(ids|pack|pack\.zst)"
_OWN_NAMES = (MARK, HEADS, PACKS, "bundles", "index")


class Survey(msgspec.Struct):
    """This says what the remote held a moment ago."""

    mark: int = 0  # the format that the mark names, if there is one
    format: int = 0  # the newest that any file has, since the mark may be late or lost
    heads: dict[str, Head] = {}  # by key
    unreadable: dict[str, ClyError] = {}  # heads, by key
    packs: dict[str, int] = {}  # the size of each pack whose index is there too
    halves: set[str] = set()  # packs without an index, and the reverse
    drafts: list[str] = []

    @property
    def is_marked(self) -> bool:
        return bool(self.mark)

    def is_whole(self, head: Head) -> bool:
        return all(self.packs.get(name) == size for name, size in head.packs.items())

    def recipients(self) -> set[str]:
        return {each for head in self.heads.values() for each in head.recipients}


class RemoteFiles:
    def __init__(self, storage: Storage, keys: Keys | None, cache: Path | None = None) -> None:
        self.storage, self.keys, self.url = storage, keys, storage.url
        self.recipients = keys.recipients if keys else ()
        self._cache = cache and cache / "remotes" / storage.remote.id
        self._suffix = ".age" if keys else ""
        self._indexes: dict[str, PackIndex | None] = {}
        self._formats: dict[str, int] = {}  # by pack
        self.damage: dict[str, ClyError] = {}  # by pack, as far as it was noticed

    def survey(self) -> Survey:
        """Look at the remote. Heads are read first, since their packs are written before them."""
        self.storage.refresh()
        survey = Survey(mark=self._check_mark())
        listed = [each.key for each in self.storage.list(HEADS, drafts=True)]
        # A copy that Dropbox or Syncthing made after a conflict is a head like any other.
        keys = [key for key in listed if re.fullmatch(r"heads/[^./][^/]*\.(json|age)", key)]
        self._refuse_if_encrypted(survey, keys)
        for key, head in zip(keys, self.each(self._read_head, keys), strict=True):
            if isinstance(head, Head):
                survey.heads[key] = head
            elif head:
                survey.unreadable[key] = head
        self._refuse_if_not_ours(survey)
        files = dict(self.storage.list(PACKS, drafts=True))
        self._refuse_if_encrypted(survey, files)
        survey.drafts = [key for key in [*listed, *files] if is_draft(key)]
        matches = filter(None, map(re.compile(_PACK_FILE + self._suffix).fullmatch, files))
        endings = [(found[1], found[2]) for found in matches]
        versions = {ending: version for version, ending in _PACK_ENDINGS.items()}
        formats = {name: versions[ending] for name, ending in endings if ending in versions}
        self._formats |= formats
        for name, _ in endings:
            if name in formats and self._index_key(name) in files:
                survey.packs[name] = files[self.pack_key(name)]
            else:
                survey.halves.add(name)
        heads = (head.format for head in survey.heads.values())
        survey.format = max([survey.mark, *heads, *formats.values()])
        return survey

    def each(self, call: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
        """Yield the results in order, with as many requests at once as the store allows."""
        pool = ThreadPoolExecutor(self.storage.concurrency)
        try:
            yield from pool.map(call, items)
        finally:
            pool.shutdown(cancel_futures=True)

    def indexes(self, names: Iterable[str]) -> dict[str, PackIndex]:
        """Return the indexes of these packs, without those that are gone or damaged."""
        names = list(names)
        unknown = [name for name in names if not self._indexes.get(name)]
        self._indexes.update(zip(unknown, self.each(self._read_index, unknown), strict=True))
        return {name: index for name in names if (index := self._indexes[name])}

    def forget_indexes_but(self, names: Iterable[str]) -> None:
        kept = set(names)
        for file in self._cache.glob("*") if self._cache else ():
            if file.name not in kept:
                file.unlink(missing_ok=True)

    def get_pack(self, name: str, path: Path) -> None:
        """Download a pack to `path`, and decrypt it if the remote is encrypted.

        Of a damaged encrypted pack, `path` gets as much as could be decrypted.
        """
        if not self.keys:
            self.storage.download(self.pack_key(name), path)
            return
        sealed = path.with_suffix(".age")
        self.storage.download(self.pack_key(name), sealed)
        with (
            sealed.open("rb", _BUFFER_BYTES) as source,
            path.open("wb", _BUFFER_BYTES) as sink,
            suppress(Undecryptable, WrongKey),
        ):
            self.keys.decrypt(source, sink, name)
        sealed.unlink()

    def seal_pack(self, path: Path) -> Path:
        """Return the file to upload, which takes the place of `path`."""
        if not self.keys:
            return path
        with path.open("rb") as source, create_private(path.with_suffix(".age")) as sink:
            self.keys.encrypt(source, sink)
        path.unlink()
        return path.with_suffix(".age")

    def put_pack(self, index: PackIndex, path: Path) -> str:
        """Upload a pack with its index, and return its name.

        The index goes first and is deleted last, so it always tells whose a pack is.
        """
        data = index.encode()
        name = name_of(data)
        self._formats[name] = index.facts.format
        with self.storage.together():
            self._write(self._index_key(name), data)
            self.storage.upload(self.pack_key(name), path)
        self._indexes[name] = index
        self._remember(name, data)
        return name

    def delete_pack(self, name: str) -> None:
        self.storage.delete(self.pack_key(name))
        self.storage.delete(self._index_key(name))

    def delete_packs(self, names: list[str]) -> Iterator[str]:
        """Yield each name when its pack is gone. A git host loses them all in one push."""
        if self.storage.is_git and names:
            with self.storage.together():
                for name in names:
                    self.delete_pack(name)
            yield from names
        else:
            for name, _ in zip(names, self.each(self.delete_pack, names), strict=True):
                yield name

    def put_mark(self, version: int) -> None:
        self.storage.write(MARK, msgspec.json.encode(Mark(version, bool(self.keys))) + b"\n")

    def put_head(self, head: Head) -> None:
        self._write(self.head_key(head.device), msgspec.json.encode(head) + b"\n")

    def head_key(self, device: str) -> str:
        return f"{HEADS}/{device}.json{self._suffix}"

    def pack_key(self, name: str) -> str:
        """Return where a pack lies, or will lie if only its index has arrived."""
        index = self._indexes.get(name)
        version = self._formats.get(name) or (index.facts.format if index else 1)
        return f"{PACKS}/{name}.{_PACK_ENDINGS[version]}{self._suffix}"

    def _index_key(self, name: str) -> str:
        return f"{PACKS}/{name}.ids{self._suffix}"

    def _check_mark(self) -> int:
        """Return the mark's format, or 0 if it is missing or torn. The next push writes it anew."""
        try:
            mark = decode_record(self.storage.read(MARK), Mark, self.url)
        except (FileMissing, FileTooLarge, RemoteDamaged):
            return 0
        if mark.encrypted and not self.keys:
            raise self._key_required()
        if self.keys and not mark.encrypted:
            hint = "Add it without a key, or encrypt to a new, empty place."
            message = f"{self.url} holds a library that is not encrypted."
            raise ClyError(message, hint=hint, code="remote-not-encrypted")
        return mark.format

    def _key_required(self) -> ClyError:
        hint = "Give its key: cly remote add NAME URL --key FILE"
        return ClyError(f"{self.url} is encrypted.", hint=hint, code="key-required")

    def _refuse_if_encrypted(self, survey: Survey, keys: Iterable[str]) -> None:
        """Ask for a key if the remote has encrypted files, though no mark yet.

        In a folder that a program is still copying, any file may come before the mark.
        """
        if not (survey.is_marked or self.keys) and any(key.endswith(".age") for key in keys):
            raise self._key_required()

    def _refuse_if_not_ours(self, survey: Survey) -> None:
        if survey.heads:
            return
        for error in survey.unreadable.values():
            if isinstance(error, WrongKey):
                raise error
        if survey.is_marked:
            return
        names = (name for name in self.storage.children() if not is_litter(name))
        if strange := [*survey.unreadable, *(name for name in names if name not in _OWN_NAMES)]:
            raise ClyError(
                f"{self.url} holds something other than a cly remote, such as {min(strange)!r}.",
                hint="Choose an empty folder or prefix. Nothing was changed.",
                code="remote-foreign",
            )

    def _read_head(self, key: str) -> Head | ClyError | None:
        try:
            return decode_record(self._read(key), Head, f"{key} in {self.url}")
        except FileMissing:
            return None
        except (RemoteDamaged, WrongKey) as error:
            return error

    def _read_index(self, name: str) -> PackIndex | None:
        what = f"{self._index_key(name)} in {self.url}"
        with suppress(OSError, RemoteDamaged):
            if self._cache:
                return decode_index((self._cache / name).read_bytes(), name, what)
        try:
            data = self._read(self._index_key(name))
            index = decode_index(data, name, what)
        except FileMissing:
            return None
        except (RemoteDamaged, WrongKey) as error:
            self.damage[name] = error
            return None
        self._remember(name, data)
        return index

    def _remember(self, name: str, index: bytes) -> None:
        if self._cache:
            write_atomic(self._cache / name, index, durable=False)

    def _read(self, key: str) -> bytes:
        try:
            data = self.storage.read(key)
            return self.keys.unseal(data, f"{key} in {self.url}") if self.keys else data
        except (Undecryptable, FileTooLarge) as error:
            raise RemoteDamaged(error.message) from None

    def _write(self, key: str, data: bytes) -> None:
        self.storage.write(key, self.keys.seal(data) if self.keys else data)
