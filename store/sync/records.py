"""Define the files of a remote, as in docs/remote-format.md: its mark, heads and pack indexes."""

import hashlib
import struct
from collections.abc import Collection, Iterator
from typing import Annotated, NamedTuple, TypeVar

import msgspec

from cly.store.errors import ClyError
from cly.store.system.json_files import decode_versioned

FORMAT = 2
MARK = "cly-remote.json"
HEADS, PACKS = "heads", "packs"
ROW = struct.Struct(">20sL")
FRAMING_BYTES = 32  # a git pack's header and checksum

CommitId = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{40}\Z")]
PackName = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]
DeviceId = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{16}\Z")]
Version = Annotated[int, msgspec.Meta(ge=1)]
Count = Annotated[int, msgspec.Meta(ge=0)]
T = TypeVar("T")


class RemoteDamaged(ClyError):
    code = "remote-damaged"

    def __init__(self, message: str) -> None:
        hint = "Run `cly verify --remote NAME --repair`, best on the device that wrote it."
        super().__init__(message, hint=hint)


class Mark(msgspec.Struct, frozen=True):
    """This file marks a place as a remote. Every device writes the same bytes."""

    format: Version
    encrypted: bool


class Head(msgspec.Struct, frozen=True, kw_only=True):
    format: Version = FORMAT
    device: DeviceId
    sequence: int
    nonce: str  # tells two heads of cloned devices apart
    commit: CommitId
    epoch: str
    packs: dict[PackName, int]  # the stored size of each, the oldest first
    small: dict[PackName, Count] = {}  # those yet to be merged, with their sizes before zstd
    # Other heads that this one has merged, although a rewrite may have changed their ids.
    includes: tuple[CommitId, ...] = ()
    recipients: tuple[str, ...] = ()


class PackFacts(msgspec.Struct, frozen=True, kw_only=True):
    format: Version = FORMAT
    salt: str  # so that no name is ever used twice
    size: int  # as stored
    device: DeviceId
    commit: CommitId  # what that device was sending
    epoch: str
    tight: bool
    rank: Count = 0  # higher than that of each pack that it replaces
    recipients: tuple[str, ...] = ()


class PackIndex(NamedTuple):
    """This is the index of a remote's pack.

    It is a line of JSON, then the id and the entry's length of each object, in the pack's order.
    """

    facts: PackFacts
    rows: bytes

    @property
    def objects(self) -> int:
        return len(self.rows) // ROW.size

    @property
    def expanded(self) -> int:
        """Return the size of the git pack, before compression by zstd and encryption."""
        return FRAMING_BYTES + sum(int(length) for _, length in ROW.iter_unpack(self.rows))

    def encode(self) -> bytes:
        return msgspec.json.encode(self.facts) + b"\n" + self.rows

    def entries(self) -> Iterator[tuple[str, int]]:
        return ((raw.hex(), length) for raw, length in ROW.iter_unpack(self.rows))

    def ids(self) -> set[str]:
        return {oid for oid, _ in self.entries()}

    def has(self, oid: str) -> bool:
        raw = bytes.fromhex(oid)
        position = self.rows.find(raw)
        while position > 0 and position % ROW.size:
            position = self.rows.find(raw, position + 1)
        return position >= 0


def leading(heads: Collection[Head]) -> list[Head]:
    """Return the heads that no head at another commit includes. The rest may have lost packs."""
    included = {commit for head in heads for commit in head.includes if commit != head.commit}
    return [head for head in heads if head.commit not in included] or list(heads)


def name_of(index: bytes) -> str:
    return hashlib.sha256(index).hexdigest()[:32]


def decode_record(data: bytes, shape: type[T], what: str) -> T:
    try:
        return decode_versioned(data, shape, FORMAT, what)
    except (ValueError, RecursionError) as error:
        raise RemoteDamaged(f"{what} cannot be read: {error}.") from None


def decode_index(data: bytes, name: str, what: str) -> PackIndex:
    line, _, rows = data.partition(b"\n")
    if name_of(data) != name or len(rows) % ROW.size:
        raise RemoteDamaged(f"{what} does not have the hash that names it.")
    return PackIndex(decode_record(line, PackFacts, what), rows)
