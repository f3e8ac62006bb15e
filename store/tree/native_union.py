"""Uniting the native files of two copies of a session, one file at a time."""

import re

from msgspec.structs import replace

from cly.store.model import Entry, NativeFile
from cly.store.tree.comparison import Comparison, Version, place_remover
from cly.store.tree.native_texts import holds_texts

_OTHER_VERSION = re.compile(r"~[0-9]+/")
_DOCUMENTS = (".json", ".yaml", ".yml", ".toml")


def is_other_version(file: NativeFile) -> bool:
    """Return whether this is `~N/NAME`: a version of NAME that is kept, but never restored."""
    return bool(_OTHER_VERSION.match(file.name))


def own_name(file: NativeFile) -> str:
    return file.name.partition("/")[2] if is_other_version(file) else file.name


def is_appended(file: NativeFile) -> bool:
    """Return whether the agent only adds to the file, unlike a document or database rows."""
    return is_other_version(file) or bool(file.path and not file.name.endswith(_DOCUMENTS))


def unite_native(comparison: Comparison, first: Entry, second: Entry) -> list[Version]:
    """Return the files of `first`, with each file or version that only `second` has.

    Prose is derived from the parsed files together, so `second` adds none to those of `first`.
    """
    unplace = place_remover(first.session, second.session)
    is_elsewhere = first.session.origin != second.session.origin
    has_parsed = any(file.parsed for file in first.session.native)
    current: dict[str, Version] = {}
    others: dict[str, list[Version]] = {}

    def holds(outer: Version, inner: Version) -> bool:
        return comparison.holds_file(outer.tree, inner.tree, unplace)

    def keep(version: Version) -> None:
        name = own_name(version.file)
        kept = others.get(name, [])
        if not any(holds(each, version) for each in [*filter(None, [current.get(name)]), *kept]):
            others[name] = [*(each for each in kept if not holds(version, each)), version]

    ours, theirs = comparison.versions(first), comparison.versions(second)
    current |= {each.file.name: each for each in ours if not is_other_version(each.file)}
    displaced = [each for each in [*ours, *theirs] if is_other_version(each.file)]
    for version in (each for each in theirs if not is_other_version(each.file)):
        file, own = version.file, current.get(version.file.name)
        if not own and not (file.parsed and has_parsed):
            current[file.name] = version
        elif own and holds(own, version):
            continue
        elif own and holds(version, own):
            current[file.name] = Version(replace(own.file, size=file.size), version.tree)
        elif not (
            own
            and _is_earlier_state(file, own.file, is_elsewhere=is_elsewhere)
            and holds_texts(comparison, own, version, unplace)
        ):
            displaced.append(version)
    for version in displaced:
        keep(version)
    files = list(current.values())
    for name, versions in others.items():
        in_order = sorted(versions, key=lambda each: (each.file.size, each.tree))
        for number, (file, tree) in enumerate(in_order, 1):
            files.append(Version(NativeFile(f"~{number}/{name}", file.size), tree))
    return sorted(files, key=lambda each: "" if each.file.parsed else each.file.name)


def _is_earlier_state(old: NativeFile, new: NativeFile, *, is_elsewhere: bool) -> bool:
    """Return whether `old` may be only an earlier state of a file that its agent writes anew."""
    if is_appended(old) or (is_elsewhere and not old.parsed):
        return False
    return old.name.endswith(_DOCUMENTS) or old.size <= new.size
