"""From what was named on the command line to the JSON values inside: files, folders and zips."""

import io
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from cly.ingest.importing import json_stream
from cly.ingest.importing.report import Problem, Refusal, too_large

STANDARD_INPUT = "-"
LARGEST_UNPACKED = 4_000_000_000
LARGEST_PIPED = 500_000_000
# Conversations shrink about tenfold. Small files are exempt, as they can do no harm.
GREATEST_RATIO, _HARMLESS_BYTES = 200, 50_000_000
_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_EXPORT = re.compile(r"conversations(-\d+)?\.json", re.IGNORECASE)
_BESIDE_AN_EXPORT = {"user.json", "users.json", "chat.html", "projects.json"}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError)


class Item(NamedTuple):
    file: str
    line: int
    number: int  # among the values of its file, which may all be on one line
    value: object


def read_items(source: str) -> Iterator[Item | Problem]:
    if source == STANDARD_INPUT:
        yield from _in_file("standard input", None)
    elif os.path.isdir(source):
        yield from _in_folder(source)
    else:
        yield from _in_file(source, source)


def _in_folder(folder: str) -> Iterator[Item | Problem]:
    unreadable: list[OSError] = []
    names = []
    for parent, folders, files in os.walk(folder, onerror=unreadable.append):
        folders[:] = [name for name in folders if not name.startswith(".")]
        names += [Path(parent, name).relative_to(folder).as_posix() for name in files]
    yield from (_problem(error.filename, error) for error in unreadable)
    paths = [os.path.join(folder, name) for name in _chosen(names, (*_JSON_SUFFIXES, ".zip"))]
    if not paths:
        yield _problem(folder, Refusal("the folder holds no .json, .jsonl or .zip file"))
    for path in paths:
        if os.path.isfile(path):
            yield from _in_file(path, path)
        else:
            yield _problem(path, Refusal("not a regular file"))


def _chosen(names: Sequence[str], suffixes: tuple[str, ...]) -> list[str]:
    """In a data export only the conversations count, not the account's other files."""
    paths = {name: PurePosixPath(name) for name in sorted(names)}
    exports = {path.parent for path in paths.values() if _EXPORT.fullmatch(path.name)}
    exports &= {path.parent for path in paths.values() if path.name in _BESIDE_AN_EXPORT}
    return [
        name
        for name, path in paths.items()
        if path.suffix.lower() in suffixes
        and not path.name.startswith(".")
        and (_EXPORT.fullmatch(path.name) or exports.isdisjoint(path.parents))
    ]


def _in_file(name: str, path: str | None) -> Iterator[Item | Problem]:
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


def _in_zip(name: str, file: IO[bytes]) -> Iterator[Item | Problem]:
    try:
        with zipfile.ZipFile(file) as archive:
            members = [archive.getinfo(n) for n in _chosen(archive.namelist(), _JSON_SUFFIXES)]
            _check_members(members)
            for member in members:
                with archive.open(member) as content:
                    yield from _in_document(f"{name}/{member.filename}", content, member.file_size)
    except _ZIP_ERRORS as error:
        raise Refusal(f"the zip archive is damaged ({error}); download it again") from None


def _check_members(members: list[zipfile.ZipInfo]) -> None:
    unpacked = sum(member.file_size for member in members)
    if not members:
        raise Refusal("the archive holds no conversations.json or other JSON file")
    if any(member.flag_bits & 1 for member in members):
        raise Refusal("the archive is encrypted; unpack it first")
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise Refusal("the archive uses a compression other than deflate; unpack it first")
    if unpacked > LARGEST_UNPACKED:
        raise too_large("the unpacked JSON", LARGEST_UNPACKED)
    if unpacked > max(_HARMLESS_BYTES, GREATEST_RATIO * sum(m.compress_size for m in members)):
        cause = f"the archive unpacks to more than {GREATEST_RATIO} times its size"
        raise Refusal(cause, code="import-too-large")


def _in_document(name: str, file: IO[bytes], size: int) -> Iterator[Item | Problem]:
    try:
        if size > json_stream.LARGEST_DOCUMENT:
            raise too_large("the file", json_stream.LARGEST_DOCUMENT)
        for number, (line, value) in enumerate(json_stream.values(file), 1):
            if isinstance(value, Refusal):
                yield Problem(name, line, value.code, str(value))
            else:
                yield Item(name, line, number, value)
    except Refusal as refusal:
        yield _problem(name, refusal)


def _problem(name: str, error: OSError | Refusal) -> Problem:
    if isinstance(error, Refusal):
        return Problem(name, error.line, error.code, str(error))
    return Problem(name, None, "import-unreadable", error.strerror or str(error))
