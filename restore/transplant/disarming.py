"""Editing the few records of a bundled transcript that an agent would obey like launch flags."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import msgspec

from cly.ingest.records import Records, lines_of

T = TypeVar("T", bound=msgspec.Struct)
Document = dict[str, Any]


def disarmed(
    chunks: Iterable[bytes],
    shape: type[T],
    is_armed: Callable[[T], bool],
    disarm: Callable[[Document], Document | None],
) -> Iterator[bytes]:
    """Goes by the decoded record, so no spelling slips through. Other lines keep their bytes."""
    records = Records(shape)

    def has_armed(data: bytes) -> bool:
        return any(map(is_armed, records.decode(data, lambda line, cause: None)))

    for chunk in chunks:
        if has_armed(chunk):
            lines = lines_of([chunk])
            chunk = b"".join([_edited(line, disarm) if has_armed(line) else line for line in lines])
        yield chunk


def _edited(line: bytes, disarm: Callable[[Document], Document | None]) -> bytes:
    try:
        record = disarm(json.loads(line))
    except (ValueError, RecursionError):
        return b""
    text = json.dumps(record, ensure_ascii=False, separators=(",", ":")) + "\n" if record else ""
    return text.encode(errors="backslashreplace")
