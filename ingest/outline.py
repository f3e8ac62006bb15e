"""A digest of a folder's file names, sizes and times: the cheapest sign that nothing changed."""

import hashlib
import os
import stat
from collections.abc import Iterator
from operator import attrgetter
from typing import NamedTuple

import msgspec

_MARKS = attrgetter("st_size", "st_mtime_ns", "st_ctime_ns")


class Outline(NamedTuple):
    folder: str
    names: list[str]  # of the files directly in it
    digest: str


def outlines(top: str) -> list[Outline] | None:
    """Of each folder at or below `top` that holds files.

    None where only a careful walk will do: links, special files, errors, and on Windows.
    """
    if os.stat not in os.supports_dir_fd:
        return None
    try:
        return list(_outlines(top))
    except (OSError, OverflowError, RecursionError):
        return None


def _outlines(folder: str) -> Iterator[Outline]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        names = sorted(os.listdir(descriptor))
        found = [os.stat(name, dir_fd=descriptor, follow_symlinks=False) for name in names]
    finally:
        os.close(descriptor)
    files = dict(zip(names, found, strict=True))
    others = [name for name, status in files.items() if not stat.S_ISREG(status.st_mode)]
    for name in others:
        if not stat.S_ISDIR(files.pop(name).st_mode):
            raise OSError("neither a file nor a folder")
    if files:
        described = (os.fsencode("/".join(files)), list(map(_MARKS, files.values())))
        digest = hashlib.sha1(msgspec.msgpack.encode(described), usedforsecurity=False)
        yield Outline(folder, list(files), digest.hexdigest())
    for name in others:
        yield from _outlines(os.path.join(folder, name))
