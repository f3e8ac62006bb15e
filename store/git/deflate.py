"""Compress in zlib's format, with ISA-L where it has a wheel, which is five times as fast."""

import struct
import zlib

try:
    from isal import isal_zlib as _fast
except ImportError:
    _fast = zlib  # type: ignore[misc]

crc32 = _fast.crc32
inflate = _fast.decompress
inflater = _fast.decompressobj
InflateError: type[Exception] = _fast.error  # type: ignore[assignment]  # its stub says instance

_STORED_BLOCK = struct.Struct("<?HH")  # whether it is the last, its length, and that inverted
_MOST_STORED = 0xFFFF


def stored(data: bytes) -> list[bytes | memoryview]:
    """Return the pieces of a zlib stream of level 0, at a tenth of what zlib takes to copy it."""
    pieces: list[bytes | memoryview] = [b"\x78\x01"]
    for start in range(0, len(data) or 1, _MOST_STORED):
        block = memoryview(data)[start : start + _MOST_STORED]
        is_last = start + _MOST_STORED >= len(data)
        pieces += [_STORED_BLOCK.pack(is_last, len(block), len(block) ^ _MOST_STORED), block]
    return [*pieces, _fast.adler32(data).to_bytes(4)]


def unstored(stream: memoryview) -> bytes | memoryview:
    """Return the content of a zlib stream of level 0. Nothing is checked: the caller hashes it."""
    blocks, position, is_last = [], 2, False
    while not is_last and position + _STORED_BLOCK.size <= len(stream):
        is_last, length, _ = _STORED_BLOCK.unpack_from(stream, position)
        position += _STORED_BLOCK.size + length
        blocks.append(stream[position - length : position])
        if not length:
            break
    return blocks[0] if len(blocks) == 1 else b"".join(blocks)


def deflate(data: bytes | memoryview, *, tight: bool = False) -> bytes:
    """Compress data in zlib's format. `tight` is a seventh smaller and ten times as slow."""
    return zlib.compress(data, 6) if tight else _fast.compress(data, 2)
