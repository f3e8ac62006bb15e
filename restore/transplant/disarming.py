"""Editing the few records of a bundled transcript that an agent would obey like launch flags."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from cly.ingest.records import Records
from cly.restore.transplant.logs import ignore_damage, json_line

T = TypeVar("T", bound=msgspec.Struct)
Document = dict[str, Any]

_UNREADABLE = (ValueError, RecursionError)


def disarmed(
    chunks: Iterable[bytes],
    shape: type[T],
    is_armed: Callable[[T], bool],
    disarm: Callable[[Document], Document | None],
) -> Iterator[bytes]:
    """Goes by the decoded record, so no spelling slips through. Other records keep their bytes.

    An agent may read a line that cly cannot, so of a damaged line only its whole records pass.
    """
    decode = msgspec.json.Decoder(shape).decode

    def checked(line: bytes) -> bytes:
        try:
            record = decode(line)
        except msgspec.DecodeError:  # JavaScript writes lone surrogates, which msgspec refuses.
            record = msgspec.convert(_document(line), shape)
        return _line(disarm(_document(line))) if is_armed(record) else line

    def safe_lines(chunk: bytes) -> Iterator[bytes]:
        for line in chunk.splitlines(keepends=True):  # Node also ends a line at a lone CR.
            try:
                yield checked(line)
            except _UNREADABLE:
                for document in Records(Document).decode(line, ignore_damage):
                    with suppress(*_UNREADABLE):
                        yield checked(json_line(document))

    return (b"".join(safe_lines(chunk)) for chunk in chunks)


def _document(line: bytes) -> Document:
    document: Document = json.loads(line.decode("utf-8-sig", "replace"))
    return document


def _line(record: Document | None) -> bytes:
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" if record else ""
    return text.encode(errors="backslashreplace")
