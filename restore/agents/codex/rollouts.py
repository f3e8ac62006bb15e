"""The rollouts that make up one Codex session, each in the form that it is to have here."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from cly.ingest.agents.codex.rollout import ROLLOUT, Base, read_header
from cly.ingest.records import lines_of
from cly.restore.agents.client import is_session_id
from cly.restore.agents.codex.index import usable_provider
from cly.restore.agents.codex.settings import without_permissions
from cly.restore.agents.registry import client_for
from cly.restore.transplant.file_edit import FileChange, status_of
from cly.restore.transplant.logs import (
    Relation,
    count_keys,
    followed_by,
    gain,
    keyed_by,
    prose_ids,
    read_local,
    relation,
)
from cly.restore.transplant.payload import NotResumable, Payload
from cly.restore.transplant.transplant import Chunks, Diverged, Job
from cly.store.system.times import now

_RELATIVE = re.compile(r"(?:ancestors|subagents)/([^/]+)\.jsonl")
_STARTED = re.compile(r"(\d{4})-(\d\d)-(\d\d)T(\d\d)[-:](\d\d)[-:](\d\d)")
_ORDINAL = re.compile(rb'"ordinal": ?(\d{1,18})')
_PROVIDER = re.compile(rb'("model_provider": ?)"([\w.-]*)"')
_HEAD_BYTES = 200


class _Record(msgspec.Struct):
    timestamp: str = ""
    type: str = ""


# Not the ordinal: two copies that were each merely opened have used the same ones.
_record_key = keyed_by(_Record, lambda record: (record.timestamp, record.type))


class Cut(NamedTuple):
    """Where a fork leaves its parent."""

    offset: int
    ordinal: int | None


def threads_in(payload: Payload) -> dict[str, str]:
    """The native file of each thread, ancestors first and the session's own last."""
    found = ((_RELATIVE.fullmatch(name), name) for name in payload.names())
    threads = {match[1]: name for match, name in found if match and is_session_id(match[1])}
    threads.pop(payload.session.session_id, None)
    return threads | {payload.session.session_id: ROLLOUT}


def local_rollouts(store: Path, threads: Iterable[str]) -> dict[str, Path]:
    found = client_for("codex").histories(str(store), set(threads))
    return {thread: Path(path) for thread, path in found.items()}


def rollout_relation(payload: Payload, name: str, path: Path) -> Relation:
    local = prose_ids("codex", {name: partial(read_local, path)})[0]
    return relation(local, prose_ids("codex", {name: partial(payload.read, name)})[0])


class Rollouts:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.threads = threads_in(job.payload)
        self._local = local_rollouts(job.store, self.threads.keys() - job.ids.keys())
        self._results: dict[str, Chunks] = {}
        self.changes: dict[str, FileChange] = {}
        for thread, name in self.threads.items():
            self._results[thread] = self._settle(thread, name)

    def path(self, thread: str) -> Path:
        """Always among the live sessions, since Codex does not resume an archived one."""
        if thread in self._local:
            return Path(str(self._local[thread]).removesuffix(".zst"))
        name = self.threads[thread]
        origin = next(file.path for file in self._job.payload.session.native if file.name == name)
        first = next(self._job.payload.read(name), b"")[:_HEAD_BYTES].decode(errors="replace")
        when = _STARTED.search(f"{Path(origin or '').name} {first} {now()}")
        assert when
        year, month, day, *clock = when.groups()
        thread = self._job.ids.get(thread, thread)
        file = f"rollout-{year}-{month}-{day}T{'-'.join(clock)}-{thread}.jsonl"
        return self._job.store / "sessions" / year / month / day / file

    def _settle(self, thread: str, name: str) -> Chunks:
        """Note the thread's change, if it has one, and return its content after that."""
        job = self._job
        header = read_header(lines_of(job.payload.read(name)))
        if header.id not in ("", thread):
            raise job.payload.unfit(f"{name} belongs to another thread")
        local = self._local.get(thread)
        if not local or not local.stat().st_size:
            cut = self._cut(header.base) if header.base else None
            content = partial(self._whole, name, cut)
            self.changes[thread] = FileChange(
                self.path(thread), content, status_of(self.path(thread))
            )
            return content
        is_behind = name == ROLLOUT and job.has_more_prose
        if name.startswith("ancestors/"):
            state = rollout_relation(job.payload, name, local)
            if state == "diverged":
                raise Diverged(local)
            is_behind = state == "behind"
        seen = status_of(self.path(thread))
        more = gain(local, partial(self._content, name), _record_key, only_prefix=not is_behind)
        if not more:
            return partial(read_local, local)
        self.changes[thread] = FileChange(self.path(thread), partial(_extended, local, more), seen)
        return self.changes[thread].content

    def _cut(self, base: Base) -> Cut | None:
        """Redaction and rewriting have moved it, so it is found again by its records."""
        job, parent = self._job, base.thread_id
        if parent not in self._results:
            if parent not in self.threads and local_rollouts(job.store, [parent]):
                return None
            raise NotResumable(
                job.payload.session, f"it is a fork, and its parent {parent} is gone"
            )
        name = self.threads[parent]
        lines = lines_of(job.payload.read(name))
        inherited = lines if name.startswith("ancestors/") else base.inherited(lines)
        return _end_of(count_keys(inherited, _record_key), self._results[parent]())

    def _content(self, name: str) -> Iterator[bytes]:
        job = self._job
        chunks = job.content(name)
        return without_permissions(chunks, job.directory) if job.payload.is_bundled else chunks

    def _whole(self, name: str, cut: Cut | None) -> Iterator[bytes]:
        chunks = self._content(name)
        header, end, rest = next(chunks, b"").partition(b"\n")
        if name == ROLLOUT and self._job.is_moved:  # The picker hides what `codex exec` began.
            header = header.replace(b'"source":"exec"', b'"source":"cli"', 1)
        if self._job.is_moved:
            header = _PROVIDER.sub(self._own_provider, header, count=1)
        if cut:
            header = _with_number(header, b"end_byte_offset", cut.offset)
        if cut and cut.ordinal is not None:
            header = _with_number(header, b"end_ordinal_exclusive", cut.ordinal)
            header = _with_number(header, b"forked_from_ordinal_exclusive", cut.ordinal)
        return _numbered_from(cut.ordinal if cut else None, chain([header + end + rest], chunks))

    def _own_provider(self, found: re.Match[bytes]) -> bytes:
        provider = usable_provider(self._job.store, found[2].decode())
        return found[1] + msgspec.json.encode(provider)


def _end_of(wanted: Counter[Hashable], chunks: Iterable[bytes]) -> Cut:
    cut, offset, left = Cut(0, None), 0, wanted.total()
    for line in lines_of(chunks):
        offset += len(line)
        if wanted[key := _record_key(line)] > 0:
            wanted[key] -= 1
            cut, left = Cut(offset, _next_ordinal(line)), left - 1
        if not left:
            break
    return cut


def _extended(path: Path, more: Chunks) -> Iterator[bytes]:
    following = None
    for line in lines_of(read_local(path)):
        following = _next_ordinal(line) or following
    return followed_by(read_local(path), _numbered_from(following, more()))


def _next_ordinal(line: bytes) -> int | None:
    found = _ORDINAL.search(line, 0, _HEAD_BYTES)
    return int(found[1]) + 1 if found else None


def _numbered_from(first: int | None, chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Ordinals run on without a gap, also from a parent into its fork."""
    start = next(chunks, b"")
    if first is None or _next_ordinal(start) in (None, first + 1):
        yield from chain([start], chunks)
        return
    for line in lines_of(chain([start], chunks)):
        if found := _ORDINAL.search(line, 0, _HEAD_BYTES):
            line, first = (
                b"%s%d%s" % (line[: found.start(1)], first, line[found.end(1) :]),
                first + 1,
            )
        yield line


def _with_number(header: bytes, key: bytes, number: int) -> bytes:
    return re.sub(rb'("%s": ?)\d+' % key, lambda found: b"%s%d" % (found[1], number), header)
