"""zlib's format, from ISA-L where it has a wheel: five times as fast, and the same object ids."""

import zlib

try:
    from isal import isal_zlib as _fast
except ImportError:
    _fast = zlib  # type: ignore[misc]

crc32 = _fast.crc32
inflate = _fast.decompress
inflater = _fast.decompressobj
InflateError: type[Exception] = _fast.error  # type: ignore[assignment]  # its stub says instance


def deflate(data: bytes | memoryview, *, tight: bool = False) -> bytes:
    """`tight` is a seventh smaller and ten times as slow."""
    return zlib.compress(data, 6) if tight else _fast.compress(data, 2)
