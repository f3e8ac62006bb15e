"""Join the sides that an earlier reader made of one session's several files."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from cly.ingest.reader import Reader
from cly.ingest.records import lines_of
from cly.store.git.batch import Batch
from cly.store.model import Entry, NativeFile
from cly.store.tree.pages import list_pages
from cly.store.tree.sessions import native_trees, write_session


class _File(NamedTuple):
    native: NativeFile
    tree: str


def regroup(
    objects: Batch, copies: Sequence[Entry], reader: Reader
) -> Iterator[tuple[Entry, list[Entry]]]:
    """Yield copies with their files as `reader` names them, each with those that it replaces.

    Their prose is yet to be derived. Copies whose files contradict each other stay apart.
    """
    named = [(copy, _renamed(objects, copy, reader)) for copy in copies]
    if all([file.native for file in files] == list(copy.session.native) for copy, files in named):
        yield from ((copy, [copy]) for copy in copies)
        return
    groups: list[tuple[list[Entry], dict[str, _File]]] = []
    for copy, files in sorted(
        named, key=lambda each: (each[0].session.updated or "", each[0].tree)
    ):
        group = next((each for each in groups if _agree(objects, files, each[1])), None)
        if not group:
            groups.append(group := ([], {}))
        group[0].append(copy)
        for file in files:
            known = group[1].get(file.native.name)
            if not known or file.native.size >= known.native.size or not file.native.path:
                group[1][file.native.name] = file
    for members, joined in groups:
        yield _joined(objects, members, list(joined.values()), reader), members


def _renamed(objects: Batch, copy: Entry, reader: Reader) -> list[_File]:
    trees, session = native_trees(objects, copy), copy.session
    names = ((file, reader.current_name(session.session_id, file)) for file in session.native)
    files = (_File(replace(file, name=name), trees[file.name]) for file, name in names if name)
    parsed = ((each, reader.gives_prose(each.native, _lines(objects, each))) for each in files)
    return [_File(replace(each.native, parsed=is_parsed), each.tree) for each, is_parsed in parsed]


def _agree(objects: Batch, files: list[_File], others: dict[str, _File]) -> bool:
    """Return whether each log that both hold is in one of them the start of the other."""
    pairs = ((file, others.get(file.native.name)) for file in files if file.native.path)
    return all(
        ours.rstrip() == theirs.rstrip()
        for file, other in pairs
        if other and other.tree != file.tree
        for ours, theirs in zip(_lines(objects, file), _lines(objects, other), strict=False)
    )


def _lines(objects: Batch, file: _File) -> Iterator[bytes]:
    return lines_of(map(objects.read, list_pages(objects, file.tree)))


def _joined(objects: Batch, members: list[Entry], files: list[_File], reader: Reader) -> Entry:
    parsed = [file for file in files if file.native.parsed]
    parsed.sort(key=lambda file: reader.reading_order(file.native.name, _lines(objects, file)))
    others = sorted((f for f in files if not f.native.parsed), key=lambda file: file.native.name)
    session = replace(
        members[-1].session,
        native=tuple(file.native for file in chain(parsed, others)),
        generation=max(member.session.generation for member in members),
    )
    trees = {file.native.name: file.tree for file in files}
    return write_session(objects, session, members[-1].revision, trees)
