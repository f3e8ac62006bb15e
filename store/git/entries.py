"""Check a pack entry, and get many of them without compressing them again."""

import hashlib
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cly.store.git.batch import encode_entry, entry_header
from cly.store.git.database import Database
from cly.store.git.deflate import InflateError, inflater
from cly.store.git.pack import whole_entries

LARGEST_OBJECT = 1 << 30

_WORDS = {1: b"commit", 2: b"tree", 3: b"blob", 4: b"tag"}
_STEP_BYTES = 4 << 20
# Listing this many bytes of an index takes as long as compressing one object again.
_INDEX_WORTH_LISTING = 6000


def is_entry_of(oid: str, entry: bytes) -> bool:
    """Tell whether an untrusted entry is exactly that object. Its content is never held whole."""
    try:
        kind, size, length = entry_header(entry)
        if kind not in _WORDS or size > LARGEST_OBJECT:
            return False
        digest = hashlib.sha1(b"%s %d\0" % (_WORDS[kind], size), usedforsecurity=False)
        stream, rest = inflater(), entry[length:]
        while not stream.eof and size >= 0:
            piece = stream.decompress(rest, min(size + 1, _STEP_BYTES))
            if not piece and not stream.eof:
                return False
            digest.update(piece)
            size, rest = size - len(piece), stream.unconsumed_tail
    except (IndexError, InflateError, zlib.error):
        return False
    return size == 0 and not stream.unused_data and digest.hexdigest() == oid


def is_tight(entry: bytes) -> bool:
    """Tell whether the slow compressor made an entry, going by the level in its zlib header."""
    return entry[entry_header(entry).length + 1] >> 6 >= 2


def entries_of(database: Database, wanted: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Yield the whole entries, at a cost that follows their number and not the library's size.

    It needs no lock: what moves to another pack meanwhile is found there.
    """
    remaining = set(wanted)
    sized = []
    for pack in database.packs():
        with suppress(FileNotFoundError):
            sized.append((pack.stat().st_size, pack))
    for _, pack in sorted(sized):
        with suppress(FileNotFoundError):
            if pack.with_suffix(".idx").stat().st_size > len(remaining) * _INDEX_WORTH_LISTING:
                continue
            for oid, entry in whole_entries(database, pack, remaining):
                remaining.discard(oid)
                yield oid, entry
    for oid in sorted(remaining):
        yield oid, encode_entry(*database.read_typed(oid), tight=True)
