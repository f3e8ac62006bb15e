"""Finding an agent's files by the pattern of its store, and naming them as a session's files."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal, TypeVar

from cly.ingest.agents.places import chosen as chosen  # Plug-ins name their stores with these.
from cly.ingest.agents.places import home as home
from cly.ingest.parsing import DIRECTORY, decode_document
from cly.ingest.reader import Archive, Reader, Source, SourceFile
from cly.ingest.scan import Found, Scan, stamp
from cly.store.errors import ClyError
from cly.store.system.files import is_apple_double
from cly.store.system.text import well_formed

T = TypeVar("T")

_HEAD_BYTES = 65536
_SIDE_SUFFIXES = (".jsonl", ".json", ".txt", ".md")


def local_path(address: str) -> str:
    """Return the path in an editor's `file:` or remote address, or nothing for any other."""
    from urllib.parse import unquote

    scheme, _, rest = address.partition("://")
    if scheme not in ("file", "vscode-remote"):
        return ""
    path = unquote(rest if scheme == "file" else "/" + rest.partition("/")[2])
    return path[1:] if path[2:3] == ":" else path


def find(scan: Scan, store: Path | str, *patterns: str) -> list[Found]:
    """Return the files that match the patterns, wherever in them `store` lies.

    A pattern looks like `projects/*/chats/*.jsonl`.

    Unlike a walk, this never enters the caches and checkouts that agents keep beside their chats.
    """
    top = os.fspath(store)
    split = [pattern.split("/") for pattern in patterns]
    if not os.path.isdir(top):
        name = os.path.basename(top)
        wanted = any(fnmatchcase(name, parts[-1]) for parts in split)
        return [(top, status)] if wanted and (status := scan.regular(top)) else []
    for depth in _depths(scan, top, split):
        matches = dict(found for parts in split for found in below(scan, top, *parts[depth:]))
        if matches:
            return list(matches.items())
    return []


def _depths(scan: Scan, top: str, patterns: list[list[str]]) -> list[int]:
    """Return how far into the patterns `top` lies.

    For a folder that was copied out, the list has each possibility.
    """
    own = top.split(os.sep)
    is_root = any(os.path.isdir(os.path.join(top, parts[0])) for parts in patterns)
    if is_root or own[-1] == f".{scan.agent}":
        return [0]
    possible = list(reversed(range(max(map(len, patterns)))))
    in_place = [
        depth
        for depth in possible
        for parts in patterns
        if 0 < depth < len(parts) and all(map(fnmatchcase, own[-depth:], parts))
    ]
    return in_place[:1] + possible


def below(scan: Scan, folder: str, *parts: str) -> Iterator[Found]:
    """Yield the files at exactly this pattern below a folder."""
    if not parts:
        return
    part, rest = parts[0], parts[1:]
    for name in names(scan, folder, part) if "*" in part else [part]:
        path = f"{folder}{os.sep}{name}"
        if rest:
            yield from below(scan, path, *rest)
        elif status := scan.regular(path):
            yield path, status


def names(scan: Scan, folder: str, pattern: str = "*") -> list[str]:
    try:
        listing = sorted(name for name in os.listdir(folder) if not is_apple_double(name))
    except OSError as error:
        scan.cannot_list(folder, error)
        return []
    return listing if pattern == "*" else [name for name in listing if fnmatchcase(name, pattern)]


def stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def parent(path: str, levels: int = 1) -> str:
    for _ in range(levels):
        path = os.path.dirname(path)
    return path


def header(scan: Scan, found: Found, pattern: str) -> str:
    """Return the group of `pattern` in the start of a file, or "" if there is no match.

    The file is read once for each change.
    """
    path, status = found

    def search() -> str:
        with open(path, "rb") as file:
            start = file.read(_HEAD_BYTES).replace(b"\0", b"")  # ASCII, also from UTF-16
        match = re.search(pattern, start.decode(errors="replace"))
        return match[1] if match else ""

    try:
        return scan.remember(f"{path}\n{pattern}", stamp(status), str, search)
    except OSError:
        return ""  # The capture reports it when it opens the file.


def lookup(scan: Scan, path: str, shape: type[T]) -> T:
    """Return an agent's JSON index, which is empty if it is absent or damaged.

    The file is read once for each change.
    """

    def read() -> T:
        try:
            return decode_document(Path(path).read_bytes(), shape)
        except (OSError, ClyError):
            return shape()

    status = scan.regular(path)
    return scan.remember(path, stamp(status), shape, read) if status else shape()


class Files:
    """A collection of one session's files. A name with a slash is kept but not parsed.

    Add the log first: then a capture reads only what was appended to it.
    """

    def __init__(self, directory: str | None = None) -> None:
        self._directory = well_formed(directory or "")
        self._found: dict[str, Found] = {}

    def add(self, name: str, found: Found) -> "Files":
        self._found[name] = found
        return self

    def add_present(self, scan: Scan, name: str, path: str) -> "Files":
        status = scan.regular(path)
        return self.add(name, (path, status)) if status else self

    def add_folder(self, scan: Scan, name: str, folder: str) -> "Files":
        for found in scan.walk(folder, _SIDE_SUFFIXES):
            relative = found[0][len(folder) + 1 :].replace(os.sep, "/")
            self.add(f"{name}/{well_formed(relative)}", found)
        return self

    def source(self, session_id: str, store: Path, path: str) -> Source:
        stats = [status for _, status in self._found.values()]
        related = [self._directory]
        for name, (location, _) in self._found.items():
            related += (name, location)
        return Source(
            well_formed(session_id),
            os.fspath(store),
            path,
            stamp(*stats) + self._directory,
            sum([status.st_size for status in stats]),
            max([status.st_mtime for status in stats]),
            tuple(related),
        )


class FileReader(Reader):
    """A reader whose `discover` makes its sources with `Files`."""

    def files(self, source: Source, archive: Archive) -> Sequence[SourceFile]:
        return files_of(source)


def files_of(source: Source) -> list[SourceFile]:
    """Return the files of a source that `Files` made."""
    directory, *pairs = source.related
    on_disk = [
        SourceFile(name, path, format=_format(name), parsed="/" not in name)
        for name, path in zip(pairs[::2], pairs[1::2], strict=True)
    ]
    return on_disk + directory_file(directory)


def directory_file(directory: str) -> list[SourceFile]:
    """Return a file that holds the session's directory.

    It brings into the native copy a directory that was found outside the session's own files.
    """
    line = well_formed(f"{directory}\n").encode()
    file = SourceFile(DIRECTORY, produce=lambda: [line], format="text", parsed=True)
    return [file] if directory else []


def _format(name: str) -> Literal["jsonl", "json", "text"]:
    return "jsonl" if name.endswith(".jsonl") else "json" if name.endswith(".json") else "text"


def families(parents: Mapping[str, str | None]) -> list[list[str]]:
    """Return each session that has no parent among the others, followed by its descendants."""
    found: dict[str, list[str]] = {}
    for member in parents:
        line = [member]
        while (above := parents[line[-1]]) is not None and above in parents and above not in line:
            line.append(above)
        root = min(line[line.index(above) :]) if above in line else line[-1]  # a loop, or the top
        family = found.setdefault(root, [root])
        if root != member:
            family.append(member)
    return list(found.values())
