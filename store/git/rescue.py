"""Read a pack without its index."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cly.store.git.batch import encode_entry, entry_header
from cly.store.git.objects import BLOB, object_id

_HEADER_BYTES, _ID_BYTES, _REF_DELTA = 12, 20, 7


def rescue_entries(pack: Path) -> Iterator[tuple[str, bytes]]:
    """Yield the objects of a pack, up to the first one that is damaged."""
    deltas: dict[str, list[bytes]] = {}
    for kind, base, data in _raw_objects(pack):
        if kind == _REF_DELTA:
            deltas.setdefault(base, []).append(data)
    for kind, _, data in _raw_objects(pack):
        states = [data] if 0 < kind <= BLOB else []
        while states:
            state = states.pop()
            oid = object_id(kind, state)
            yield oid, encode_entry(kind, state)
            states += _applied(state, deltas.pop(oid, []))


def _applied(base: bytes, deltas: list[bytes]) -> Iterator[bytes]:
    from dulwich.errors import ApplyDeltaError
    from dulwich.pack import apply_delta

    for delta in deltas:
        with suppress(ApplyDeltaError):
            yield b"".join(apply_delta(base, delta))


def _raw_objects(pack: Path) -> Iterator[tuple[int, str, bytes]]:
    with pack.open("rb") as file, suppress(IndexError, zlib.error):
        offset = _HEADER_BYTES
        while True:
            file.seek(offset)
            start = file.read(64)
            kind, size, length = entry_header(start)
            base = start[length : length + _ID_BYTES] if kind == _REF_DELTA else b""
            if kind == _REF_DELTA - 1:  # A delta by offset, as git writes them, is passed over.
                length = (
                    next(at for at in range(length, 64) if not start[at] & 0x80 or at == 63) + 1
                )
            file.seek(offset + length + len(base))
            stream, data = zlib.decompressobj(), bytearray()
            while not stream.eof and len(data) <= size and (block := file.read(1 << 14)):
                data += stream.decompress(block)
            if not stream.eof or len(data) != size:
                return
            offset = file.tell() - len(stream.unused_data)
            yield kind, base.hex(), bytes(data)
