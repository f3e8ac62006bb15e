"""Compare two copies of a transcript, and continue the local one with what it lacks.

A local copy is only ever appended to. So it keeps the secrets that the other copy has lost to
redaction, and the byte offsets that the agent has noted elsewhere stay true.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from cly.ingest.agents.registry import reader_for
from cly.ingest.reader import Facts, ignore_damage
from cly.ingest.records import Records, lines_of
from cly.restore.transplant.transplant import Chunks
from cly.store.bundles.spool import BLOCK_BYTES, whole_lines
from cly.store.errors import ClyError
from cly.store.system.encoding import text_encoding

T = TypeVar("T", bound=msgspec.Struct)

# What tells a record from others in every copy of a log; None for mere bookkeeping.
KeyOf = Callable[[bytes], Hashable | None]
Relation = Literal["equal", "behind", "ahead", "diverged"]


def read_local(path: Path) -> Iterator[bytes]:
    if path.suffix == ".zst":
        import zstandard

        with path.open("rb") as file:
            source = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
            try:
                yield from lines_of(iter(partial(source.read, BLOCK_BYTES), b""))
            except zstandard.ZstdError as error:
                raise OSError(0, f"not valid zstd ({error})", str(path)) from None
    else:
        with path.open("rb") as file:
            if text_encoding(file.read(4)) != "utf-8":
                raise ClyError(
                    f"{path} was saved as UTF-16 or UTF-32, which its agent cannot read.",
                    hint="Save it as UTF-8, or move it away, and run the command again.",
                    code="source-unreadable",
                )
            yield from whole_lines(file, 0, path.stat().st_size)


def prose_ids(agent: str, files: Mapping[str, Chunks]) -> tuple[set[str], Facts]:
    parser = reader_for(agent).parser(None)
    ids = {
        message.id
        for name, chunks in files.items()
        for chunk in chunks()
        for message in parser.feed(name, chunk, ignore_damage)
    }
    return ids | {message.id for message in parser.finish()}, parser.facts


def relation(local: set[str], incoming: set[str]) -> Relation:
    """Return how the local copy stands to the other, by message ids, as in the library."""
    if local <= incoming:
        return "equal" if local == incoming else "behind"
    return "ahead" if local > incoming else "diverged"


def keyed_by(shape: type[T], key: Callable[[T], Hashable | None]) -> KeyOf:
    records = Records(shape)
    return lambda line: next(map(key, records.decode(line, ignore_damage)), None)


def count_keys(chunks: Iterable[bytes], key_of: KeyOf) -> Counter[Hashable]:
    return Counter(key for key in map(key_of, lines_of(chunks)) if key is not None)


def missing_lines(
    path: Path, incoming: Chunks, key_of: KeyOf, *, only_prefix: bool
) -> Chunks | None:
    """Return the lines that the log at `path` lacks, or None.

    With `only_prefix`, a log that has a record of its own gains nothing.
    """
    local, other = count_keys(read_local(path), key_of), count_keys(incoming(), key_of)
    if not other - local or (only_prefix and local - other):
        return None
    return lambda: _new_lines(incoming(), key_of, local.copy())


def followed_by(chunks: Iterable[bytes], more: Iterable[bytes]) -> Iterator[bytes]:
    """Yield a log and then more lines. A last line that was cut short stays a line of its own."""
    last = b"\n"
    for chunk in filter(None, chunks):
        yield (last := chunk)
    yield from chain([] if last.endswith(b"\n") else [b"\n"], more)


def json_line(record: object) -> bytes:
    return msgspec.json.encode(record) + b"\n"


def _new_lines(chunks: Iterable[bytes], key_of: KeyOf, known: Counter[Hashable]) -> Iterator[bytes]:
    """Yield the new records, and the bookkeeping that stands next to them."""
    between: list[bytes] = []
    was_new = False
    for line in lines_of(chunks):
        key = key_of(line)
        if key is None:
            between.append(line)
        else:
            was_new = known[key] <= 0
            known[key] -= 1
            between = [*between, line] if was_new else []
        if was_new:
            yield from between
            between = []
