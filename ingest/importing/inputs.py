"""Yield the JSON values inside the files, folders and zips that a command line names."""

import io
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from cly.ingest.importing import json_stream
from cly.ingest.importing.exports import (
    is_account_record,
    is_part_without_conversations,
    without_account_files,
)
from cly.ingest.importing.report import PassedOver, Problem, Refusal, too_large

STANDARD_INPUT = "-"
LARGEST_UNPACKED = 4_000_000_000
LARGEST_PIPED = 500_000_000
# Conversations shrink about tenfold. Small files are exempt, as they can do no harm.
GREATEST_RATIO, _HARMLESS_BYTES = 200, 50_000_000
_SUFFIXES = (".json", ".jsonl", ".ndjson", ".zip")
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


class Item(NamedTuple):
    file: str
    line: int
    number: int  # among the values of its file, which may all be on one line
    value: object


Found = Item | Problem | PassedOver


def read_items(source: str) -> Iterator[Found]:
    if source == STANDARD_INPUT:
        yield from _in_file("standard input", None)
    elif os.path.isdir(source):
        yield from _in_folder(source)
    else:
        yield from _in_file(source, source)


def _in_folder(folder: str) -> Iterator[Found]:
    unreadable: list[OSError] = []
    names = []
    for parent, folders, files in os.walk(folder, onerror=unreadable.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        names += [Path(parent, name).relative_to(folder).as_posix() for name in files]
    yield from (_problem(error.filename, error) for error in unreadable)
    paths = [os.path.join(folder, name) for name in _chosen(os.path.abspath(folder), names)]
    if not paths and is_part_without_conversations(os.path.basename(os.path.abspath(folder))):
        yield PassedOver(folder)
    elif not paths:
        yield _problem(folder, Refusal("the folder holds no .json, .jsonl or .zip file"))
    for path in paths:
        if os.path.isfile(path):
            yield from _in_file(path, path)
        else:
            yield _problem(path, Refusal("not a regular file"))


def _chosen(container: str, names: Sequence[str]) -> list[str]:
    """Return the files of a folder or a zip that may hold conversations."""
    paths = {
        name: PurePosixPath(name)
        for name in without_account_files(os.path.basename(container), sorted(names))
    }
    return [
        name
        for name, path in paths.items()
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")
    ]


def _in_file(name: str, path: str | None) -> Iterator[Found]:
    try:
        with _seekable(path) as file:
            is_zip = file.read(4) in (b"PK\x03\x04", b"PK\x05\x06")
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            yield from _in_zip(name, file) if is_zip else _in_document(name, file, size)
    except (OSError, Refusal) as error:
        yield _problem(name, error)


@contextmanager
def _seekable(path: str | None) -> Iterator[IO[bytes]]:
    with open(sys.stdin.fileno() if path is None else path, "rb", closefd=path is not None) as file:
        if file.seekable():
            yield file
            return
        # In memory, because a temporary file would hold secrets that are not yet redacted.
        data = io.BytesIO()
        while block := file.read(1 << 20):
            data.write(block)
            if data.tell() > LARGEST_PIPED:
                raise too_large("piped input", LARGEST_PIPED)
        data.seek(0)
        yield data


def _in_zip(name: str, file: IO[bytes], outer: "_Unpacking | None" = None) -> Iterator[Found]:
    if is_part_without_conversations(os.path.basename(name)):
        yield PassedOver(name)
        return
    try:
        with zipfile.ZipFile(file) as archive:
            members = [archive.getinfo(each) for each in _chosen(name, archive.namelist())]
            if not members and os.path.basename(name).startswith("design_chats-"):
                return
            unpacking = outer or _Unpacking(sum(member.compress_size for member in members))
            unpacking.admit(members)
            if outer:  # Each step backwards would unpack this zip again from its start.
                members.sort(key=lambda member: member.header_offset)
            for member in members:
                inner = f"{name}/{member.filename}"
                with archive.open(member) as content:
                    if not _is_zip(member):
                        yield from _in_document(inner, content, member.file_size)
                    elif outer:
                        yield _problem(inner, Refusal("zips are nested too deeply; unpack them"))
                    else:
                        yield from _in_zip(inner, content, unpacking)
    except _ZIP_ERRORS as error:
        yield _problem(name, Refusal(f"the zip archive is damaged ({error}); download it again"))
    except Refusal as refusal:
        yield _problem(name, refusal)


def _is_zip(member: zipfile.ZipInfo) -> bool:
    return member.filename.lower().endswith(".zip")


class _Unpacking:
    """This holds a zip and the zips inside it, together, to the limits on their size."""

    def __init__(self, packed: int) -> None:
        self._packed = packed
        self._json = 0

    def admit(self, members: list[zipfile.ZipInfo]) -> None:
        self._json += sum(member.file_size for member in members if not _is_zip(member))
        zips = sum(member.file_size for member in members if _is_zip(member))
        methods = {member.compress_type for member in members}
        if not members:
            raise Refusal("the archive holds no conversations.json or other JSON file")
        if any(member.flag_bits & 1 for member in members):
            raise Refusal("the archive is encrypted; unpack it first")
        if methods - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise Refusal("the archive uses a compression other than deflate; unpack it first")
        if self._json > LARGEST_UNPACKED:
            raise too_large("the unpacked JSON", LARGEST_UNPACKED)
        if self._json + zips > max(_HARMLESS_BYTES, GREATEST_RATIO * self._packed):
            cause = f"the archive unpacks to more than {GREATEST_RATIO} times its size"
            raise Refusal(cause, code="import-too-large")


def _in_document(name: str, file: IO[bytes], size: int) -> Iterator[Found]:
    try:
        if size > json_stream.LARGEST_DOCUMENT:
            raise too_large("the file", json_stream.LARGEST_DOCUMENT)
        for number, (line, value) in enumerate(json_stream.values(file, name), 1):
            if isinstance(value, Refusal):
                yield Problem(name, line, value.code, str(value))
            elif is_account_record(value):
                yield PassedOver(name)
            else:
                yield Item(name, line, number, value)
    except Refusal as refusal:
        yield _problem(name, refusal)


def _problem(name: str, error: OSError | Refusal) -> Problem:
    if isinstance(error, Refusal):
        return Problem(name, error.line, error.code, str(error))
    return Problem(name, None, "import-unreadable", error.strerror or str(error))
