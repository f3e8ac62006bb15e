"""Write a bundle as a tar archive under zstd, the same way each time, and read one warily."""

import errno
import hashlib
import math
import shutil
import tarfile
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import zstandard

from cly.store.bundles.errors import BundleUnreadable
from cly.store.bundles.manifest import (
    MOST_LINE_BYTES,
    MOST_MANIFEST_BYTES,
    Manifest,
    decode_manifest,
    encode_manifest,
)
from cly.store.bundles.spool import BLOCK_BYTES, Spool, scratch_home
from cly.store.system.files import create_private

_MANIFEST = "manifest.json"
_END = bytes(2 * tarfile.BLOCKSIZE)
_LEVEL = 3
_THREADS = 2  # Any number above zero gives the same bytes.
_MOST_WINDOW_BYTES = 32 << 20


class Bundle(NamedTuple):
    """This is a manifest, and a spool that holds the manifest's members in order."""

    manifest: Manifest
    spool: Spool


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_bundle(bundle: Bundle, path: Path) -> str:
    """Write a bundle to a new file, and return its ref."""
    manifest = encode_manifest(bundle.manifest)
    with create_private(path) as file:
        compressor = zstandard.ZstdCompressor(_LEVEL, threads=_THREADS).stream_writer(
            file, closefd=False
        )
        with compressor as out:
            _write_member(out, _MANIFEST, len(manifest), [manifest])
            for number, (name, size) in enumerate(bundle.manifest.members()):
                _write_member(out, name, size, bundle.spool.read(number))
            out.write(_END)
    return hash_file(path)


def read_bundle(path: Path, spool: Spool | None, most: float = math.inf) -> Manifest:
    """Check the whole file, which may expand to `most` bytes, and put its members into `spool`."""
    decompressor = zstandard.ZstdDecompressor(max_window_size=_MOST_WINDOW_BYTES)
    try:
        with path.open("rb") as file, decompressor.stream_reader(file) as source:
            size = _read_header(source, _MANIFEST)
            if not 0 <= size <= MOST_MANIFEST_BYTES:
                raise BundleUnreadable(f"its manifest is over {MOST_MANIFEST_BYTES:,} bytes")
            manifest = decode_manifest(b"".join(_read_content(source, size)))
            total = sum(size for _, size in manifest.members())
            if total > most:
                raise BundleUnreadable(f"it expands to {total:,} bytes, and the limit is {most:,}")
            if spool:
                _require_room(total)
            for name, size in manifest.members():
                if _read_header(source, name) != size:
                    raise BundleUnreadable(f"file {name} does not have its stated size")
                content = _read_content(source, size)
                if spool:
                    spool.add(content)
                else:
                    deque(content, maxlen=0)
            if _read_exactly(source, len(_END)) != _END or source.read(1):
                raise BundleUnreadable("it holds more than its manifest names")
    except (zstandard.ZstdError, tarfile.TarError) as error:
        raise BundleUnreadable(f"it is damaged or no cly bundle ({error})") from None
    return manifest


def _write_member(out: IO[bytes], name: str, size: int, pieces: Iterable[bytes]) -> None:
    header = tarfile.TarInfo(name)
    header.size, header.mode = size, 0o600
    out.write(header.tobuf(tarfile.GNU_FORMAT))
    for piece in pieces:
        out.write(piece)
    out.write(bytes(-size % tarfile.BLOCKSIZE))


def _read_header(source: IO[bytes], name: str) -> int:
    """Return the size of the next member, which must be the regular file `name`."""
    header = tarfile.TarInfo.frombuf(_read_exactly(source, tarfile.BLOCKSIZE), "utf-8", "replace")
    if header.type != tarfile.REGTYPE:
        raise BundleUnreadable(f"{header.name!r} is a link or another special file")
    if header.name != name:
        raise BundleUnreadable(f"it has {header.name!r} where {name} belongs")
    return header.size


def _read_content(source: IO[bytes], size: int) -> Iterator[bytes]:
    line = 0
    for start in range(0, size, BLOCK_BYTES):
        block = _read_exactly(source, min(BLOCK_BYTES, size - start))
        last_end = block.rfind(b"\n")
        line = line + len(block) if last_end < 0 else len(block) - last_end - 1
        if line > MOST_LINE_BYTES:
            raise BundleUnreadable(f"it has a line of over {MOST_LINE_BYTES:,} bytes")
        yield block
    _read_exactly(source, -size % tarfile.BLOCKSIZE)


def _read_exactly(source: IO[bytes], size: int) -> bytes:
    data = source.read(size) if size else b""
    while len(data) < size and (more := source.read(size - len(data))):
        data += more
    if len(data) < size:
        raise BundleUnreadable("it is cut short")
    return data


def _require_room(size: int) -> None:
    """Raise OSError if `size` bytes do not fit on the scratch disk.

    Filling the disk first would harm whatever else is writing to it.
    """
    if size > shutil.disk_usage(scratch_home()).free:
        raise OSError(errno.ENOSPC, "No space left on device")
