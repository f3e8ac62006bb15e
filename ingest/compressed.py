"""Read the files and blobs that an agent has compressed with zstd."""

from collections.abc import Iterator
from functools import partial
from typing import IO

_BLOCK_BYTES = 1 << 20


def blocks(path: str, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    """Yield a file's content, unpacked if its name ends in `.zst`."""
    with open(path, "rb") as file:
        is_packed = path.endswith(".zst")
        yield from unpacked(file, path, size) if is_packed else iter(partial(file.read, size), b"")


def unpacked(file: IO[bytes], path: str, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    """Yield what a zstd stream holds. Damage raises an OSError that names `path`."""
    import zstandard

    stream = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    try:
        yield from iter(partial(stream.read, size), b"")
    except zstandard.ZstdError as error:
        raise OSError(0, f"not valid zstd ({error})", path) from None
