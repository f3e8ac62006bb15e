"""Find the threads in a Codex store, each with its name, ancestors and subagents."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from zlib import crc32

import msgspec

from cly.ingest.agents.codex.names import ids_in
from cly.ingest.agents.codex.rollout import Header, read_header
from cly.ingest.compressed import blocks
from cly.ingest.pipeline.folder_digest import FolderDigest, folder_digests
from cly.ingest.reader import Source, ignore_damage
from cly.ingest.records import Records, lines_of
from cly.ingest.scan import Found, Scan, stamp
from cly.store.system.encoding import decode_text

_FOLDERS = ("sessions", "archived_sessions")
_SUFFIXES = (".jsonl", ".jsonl.zst")
_NAME_INDEX = "session_index.jsonl"


class Name(msgspec.Struct):
    id: str = ""
    thread_name: str = ""


class Family(msgspec.Struct, omit_defaults=True):
    """This says what discovery knows of a thread beyond its newest rollout.

    Paths are by rollout id.
    """

    name: str = ""
    earlier: dict[str, str] = {}
    ancestors: dict[str, str] = {}
    subagents: dict[str, str] = {}


class _Rollout(msgspec.Struct):
    path: str
    status: os.stat_result
    header: Header
    id: str  # its thread's, unless it is a segment


class _Members(msgspec.Struct, array_like=True):
    """This holds the rollouts of one folder, and those that they name as thread, parent or base."""

    threads: list[str]
    relatives: list[str]


def discover(store: Path, scan: Scan) -> Iterator[Source]:
    root = next((p.parent for p in (store, *store.parents) if p.name in _FOLDERS), store)
    tops = [root / folder for folder in _FOLDERS if os.path.lexists(root / folder)]
    names = _thread_names(root, scan)
    # Relatives are looked up in the whole store, also where --source names a part of it.
    wanted = f"{store}{os.sep}"
    origin = str(root if root.is_dir() else root.parent)

    def sources(files: Iterable[Found]) -> Iterator[Source]:
        return _sources(_rollouts(files, scan), names, origin, wanted)

    by_top = [folder_digests(str(top)) for top in tops]
    if not tops:
        walk = scan.walk(store, _SUFFIXES)
        yield from sources(f for f in walk if f[0] == str(store) or _is_named_rollout(f[0]))
    elif None in by_top:
        yield from sources(found for top in tops for found in scan.walk(top, _SUFFIXES))
    else:
        folders = [folder for listed in by_top for folder in listed or ()]
        members = {folder.folder: _members(folder, scan) for folder in folders}
        for group in _related(folders, members):
            if any(_overlaps(folder.folder + os.sep, wanted) for folder in group):
                titles = [names.get(t) for folder in group for t in members[folder.folder].threads]
                yield from scan.unless_unchanged(
                    group, partial(sources, _files(group, scan)), repr(titles)
                )


def _is_named_rollout(path: str) -> bool:
    return os.path.basename(path).startswith("rollout-")


def _overlaps(one: str, other: str) -> bool:
    return one.startswith(other) or other.startswith(one)


def _files(folders: Iterable[FolderDigest], scan: Scan) -> Iterator[Found]:
    paths = (each.folder + os.sep + name for each in folders for name in each.names)
    for path in paths:
        if path.endswith(_SUFFIXES) and (status := scan.regular(path)):
            yield path, status


def _members(folder: FolderDigest, scan: Scan) -> _Members:
    def read() -> _Members:
        rollouts = _rollouts(_files([folder], scan), scan)
        headers = [rollout.header for rollout in rollouts]
        relatives = [header.parent for header in headers if header.parent]
        relatives += [header.base.thread_id for header in headers if header.base]
        threads = [rollout.header.id for rollout in rollouts if rollout.id != rollout.header.id]
        return _Members([*(rollout.id for rollout in rollouts), *threads], relatives + threads)

    # The mark sets it apart from what a reader that knew no segments has remembered.
    return scan.remember(folder.folder + os.sep, f"{folder.digest}_", _Members, read)


def _related(
    folders: list[FolderDigest], members: Mapping[str, _Members]
) -> list[list[FolderDigest]]:
    """Return the smallest groups of folders that keep every thread together with its relatives."""
    named = {thread for each in members.values() for thread in each.relatives}
    leaders = {folder: folder for folder in members}

    def leader(folder: str) -> str:
        while leaders[folder] != folder:
            leaders[folder] = leaders[leaders[folder]]
            folder = leaders[folder]
        return folder

    first_seen: dict[str, str] = {}
    for folder, each in members.items():
        for thread in (*named.intersection(each.threads), *each.relatives):
            leaders[leader(folder)] = leader(first_seen.setdefault(thread, folder))
    groups: dict[str, list[FolderDigest]] = {}
    for digest_folder in folders:
        groups.setdefault(leader(digest_folder.folder), []).append(digest_folder)
    return list(groups.values())


def _rollouts(files: Iterable[Found], scan: Scan) -> list[_Rollout]:
    found, rollouts = dict(files), []
    for path, status in found.items():
        if not (path.endswith(".zst") and path[:-4] in found):
            header = scan.remember(path, stamp(status), Header, partial(_header_of, path))
            rollouts.append(_Rollout(path, status, header, ids_in(path)[1] or header.id))
    return rollouts


def _sources(
    rollouts: list[_Rollout], names: Mapping[str, str], origin: str, wanted: str
) -> Iterator[Source]:
    by_id = {rollout.id: rollout for rollout in rollouts}
    threads: dict[str, list[_Rollout]] = {}
    children: dict[str, list[_Rollout]] = {}
    for rollout in rollouts:
        threads.setdefault(rollout.header.id, []).append(rollout)
        children.setdefault(rollout.header.parent, []).append(rollout)
    for thread, members in threads.items():
        for own in _copies(members):
            is_wanted = any(f"{rollout.path}{os.sep}".startswith(wanted) for rollout in own)
            if is_wanted and own[0].header.parent not in threads:
                subagents = _descendants(thread, children)
                family = Family(
                    names.get(thread, ""),
                    {rollout.id: rollout.path for rollout in own[:-1]},
                    _ancestors(own, by_id),
                    {child.id: child.path for child in subagents},
                )
                yield _source(origin, own, subagents, family)


def _copies(rollouts: list[_Rollout]) -> Iterator[list[_Rollout]]:
    """Yield a thread's rollouts, the newest last, and again for each that lies in two places."""
    chosen = {rollout.id: rollout for rollout in rollouts}
    twins = [{rollout.id: rollout} for rollout in rollouts if chosen[rollout.id] is not rollout]
    for twin in (*twins, {}):
        yield sorted((chosen | twin).values(), key=lambda rollout: os.path.basename(rollout.path))


def _header_of(path: str) -> Header:
    try:
        header = read_header(lines_of(blocks(path, 64 << 10)))
    except OSError:
        header = Header()  # Reading the session itself will report this.
    stem = os.path.basename(path).partition(".jsonl")[0].removesuffix(f"_{ids_in(path)[1]}")
    in_name = re.search(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", stem)
    return msgspec.structs.replace(header, id=header.id or (in_name[0] if in_name else stem))


def _source(store: str, own: list[_Rollout], subagents: list[_Rollout], family: Family) -> Source:
    rollout, stats = own[-1], [each.status for each in (*own, *subagents)]
    described = msgspec.json.encode(family)
    return Source(
        rollout.header.id,
        store,
        rollout.path,
        f"{stamp(*stats)},{crc32(described)}",
        sum([status.st_size for status in stats]),
        max([status.st_mtime for status in stats]),
        (described.decode(),),
    )


def _ancestors(own: list[_Rollout], by_id: Mapping[str, _Rollout]) -> dict[str, str]:
    paths: dict[str, str] = {}
    pending = list(own)
    for rollout in pending:
        base = by_id.get(rollout.header.base.thread_id) if rollout.header.base else None
        if base and base.id not in paths and base.header.id != own[0].header.id:
            paths[base.id] = base.path
            pending.append(base)
    return paths


def _descendants(thread: str, children: Mapping[str, list[_Rollout]]) -> list[_Rollout]:
    found = list(children.get(thread, ()))
    seen = {thread}
    for child in found:
        if child.header.id not in seen:
            seen.add(child.header.id)
            found += children.get(child.header.id, ())
    return found


def _thread_names(root: Path, scan: Scan) -> dict[str, str]:
    """Return each thread's name by its id.

    The names come from the index file, and not from the state database: files are the truth.
    """
    path = str(root / _NAME_INDEX)
    if not os.path.lexists(path) or not scan.regular(path):
        return {}
    try:
        text = decode_text(Path(path).read_bytes(), errors="replace")
    except OSError as error:
        scan.fail(path, error.strerror or str(error))
        return {}
    names = Records(Name).decode(text.encode(), ignore_damage)
    return {name.id: name.thread_name for name in names}
