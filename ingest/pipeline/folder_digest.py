"""Digest a folder's file names, sizes and times: the cheapest sign that nothing changed."""

import hashlib
import os
from collections.abc import Iterator
from stat import S_ISDIR, S_ISREG
from typing import NamedTuple

import msgspec


class FolderDigest(NamedTuple):
    folder: str
    names: list[str]  # of the files directly in it
    digest: str


def folder_digests(top: str) -> list[FolderDigest] | None:
    """Return the digest of each folder at or below `top` that holds files.

    None where only a careful walk will do: links, special files, errors, and on Windows.
    """
    if os.stat not in os.supports_dir_fd:
        return None
    try:
        return list(_folder_digests(top))
    except (OSError, OverflowError, RecursionError):
        return None


def _folder_digests(folder: str) -> Iterator[FolderDigest]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        names = sorted(os.listdir(descriptor))
        files, marks, folders = [], [], []
        for name in names:
            status = os.lstat(name, dir_fd=descriptor)
            if S_ISREG(status.st_mode):
                files.append(name)
                marks.append((status.st_size, status.st_mtime_ns, status.st_ctime_ns))
            elif S_ISDIR(status.st_mode):
                folders.append(name)
            else:
                raise OSError("neither a file nor a folder")
    finally:
        os.close(descriptor)
    if files:
        described = msgspec.msgpack.encode((os.fsencode("/".join(files)), marks))
        yield FolderDigest(
            folder, files, hashlib.sha1(described, usedforsecurity=False).hexdigest()
        )
    for name in folders:
        yield from _folder_digests(os.path.join(folder, name))
