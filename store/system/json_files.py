"""Decode JSON that states its format, and keep the small JSON files that may be lost."""

from contextlib import suppress
from typing import TypeVar

import msgspec

from cly.store.errors import FormatTooNew
from cly.store.system.files import StrPath, write_atomic

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format: int


def decode_versioned(data: bytes, shape: type[T], newest: int, what: str) -> T:
    """Decode `what`, but raise FormatTooNew first, since a newer format may have any shape."""
    version = msgspec.json.decode(data, type=_Versioned).format
    if version > newest:
        raise FormatTooNew(what, version)
    return msgspec.json.decode(data, type=shape)


def read_state(path: StrPath, shape: type[T]) -> T:
    """Return what a state file holds, or an empty `shape` if the file is missing or damaged."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return msgspec.json.decode(file.read(), type=shape)
    return shape()


def write_state(path: StrPath, state: object) -> None:
    """Save a state file if that can be done. A read-only or full disk must not fail the command."""
    with suppress(OSError, UnicodeError):
        write_atomic(path, msgspec.json.encode(state), durable=False)
