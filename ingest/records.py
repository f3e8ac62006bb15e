"""Decode JSON Lines into typed records, and get what can be had from damaged lines."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

import msgspec

from cly.ingest.reader import Complain, Facts, ignore_damage
from cly.store.system.encoding import decode_text
from cly.store.system.text import well_formed

T = TypeVar("T")

LONGEST_HEADER = 4 << 20
NULL = msgspec.Raw(b"null")

_FAILURES = (msgspec.MsgspecError, ValueError, RecursionError)
_RECORD_START = re.compile(rb'\{"')
_BATCH_BYTES = 1 << 18
_SALVAGE_ATTEMPTS = 2000
_SALVAGE_BYTES = 200_000_000
_UNKNOWN_KINDS = 100


class Records(Generic[T]):
    """This is a decoder of the fields that `shape` names, which skips the others at no cost."""

    def __init__(self, shape: type[T]) -> None:
        self._decoder = msgspec.json.Decoder(shape)

    def decode(self, chunk: bytes, complain: Complain) -> list[T]:
        try:
            return self._decoder.decode_lines(chunk)
        except _FAILURES:
            return list(self._decode_slowly(chunk, complain))

    def _decode_slowly(self, chunk: bytes, complain: Complain) -> Iterator[T]:
        for index, line in enumerate(chunk.split(b"\n")):
            if b"\0" in line:
                complain(index, "holds NUL bytes, as after a power cut")
            for piece in re.split(rb"\0+", line):
                try:
                    yield from self._decode_piece(piece)
                except _FAILURES as error:
                    if piece is line or b"\0" not in line:
                        complain(index, _cause(error))
                    yield from self._salvage(piece)

    def _decode_piece(self, piece: bytes) -> list[T]:
        try:
            return self._decoder.decode_lines(piece)
        except _FAILURES:
            # This parser accepts lone surrogates, which JavaScript writes when it cuts text.
            value = json.loads(decode_text(piece, errors="replace"), strict=False)
            text = well_formed(json.dumps(value, ensure_ascii=False))
            return [self._decoder.decode(text)]

    def _salvage(self, line: bytes) -> list[T]:
        """Return a whole record that was appended straight after a half-written one."""
        attempts = min(_SALVAGE_ATTEMPTS, _SALVAGE_BYTES // (len(line) + 1))
        for _, start in zip(range(attempts), _RECORD_START.finditer(line, 1), strict=False):
            try:
                return [self._decoder.decode(memoryview(line)[start.start() :])]
            except _FAILURES:
                continue
        return []


def text_of(value: object) -> str | None:
    return value if isinstance(value, str) and value else None


def value_of(raw: msgspec.Raw) -> object:
    """Decode a field that was skipped at first, because it is large and seldom needed."""
    try:
        return msgspec.json.decode(raw)
    except _FAILURES:  # Such as invalid UTF-8, which skipping over the field did not notice.
        values = Records(object).decode(bytes(raw), ignore_damage)
        return values[0] if values else None


def lines_of(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """Yield each line with its newline.

    This is meant for headers and excerpts; the pipeline reads in chunks.
    """
    held: list[bytes] = []
    for block in blocks:
        *ended, rest = block.split(b"\n")
        for line in ended:
            yield b"".join([*held, line, b"\n"])
            held = []
        held.append(rest)
    if any(held):
        yield b"".join(held)


def batched(lines: Iterable[bytes]) -> Iterator[bytes]:
    """Join lines into larger pieces, since a capture pays a fixed cost for each piece."""
    batch = bytearray()
    for line in lines:
        batch += line
        if len(batch) >= _BATCH_BYTES:
            yield bytes(batch)
            batch.clear()
    yield bytes(batch)


def first_record(path: str, shape: type[T]) -> T:
    """Return a file's first line as `shape`.

    The shape's fields need defaults, which stand in for damage.
    """
    try:
        with open(path, "rb") as file:
            line = file.readline(LONGEST_HEADER)
    except OSError:
        line = b""
    return next(iter(Records(shape).decode(line, ignore_damage)), shape())


def count_unknown(facts: Facts, kind: str) -> None:
    """Count a record type that the reader has never seen. It stays in the native copy."""
    counts = facts.unknown_records
    kind = kind[:64] or "(no type)"
    if kind not in counts and len(counts) >= _UNKNOWN_KINDS:
        kind = "(other)"
    counts[kind] = counts.get(kind, 0) + 1


def _cause(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "JSON is nested too deeply"
    if isinstance(error, msgspec.ValidationError):
        return f"unexpected record: {error}"
    return "not valid JSON"
