"""Give each rollout of one Codex session the form that it is to have here."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import msgspec

from cly.ingest.agents.codex.names import ANCESTORS, ROLLOUT, SEGMENTS, ids_in, is_own_rollout
from cly.ingest.agents.codex.reader import reading_order
from cly.ingest.agents.codex.rollout import Base, Header, read_header
from cly.ingest.records import lines_of
from cly.restore.agents.client import is_session_id
from cly.restore.agents.codex.client import rollouts_in
from cly.restore.agents.codex.index import usable_provider
from cly.restore.agents.codex.settings import without_permissions
from cly.restore.transplant.file_edit import FileChange, status_of
from cly.restore.transplant.logs import (
    Relation,
    count_keys,
    followed_by,
    keyed_by,
    missing_lines,
    prose_ids,
    read_local,
    relation,
)
from cly.restore.transplant.payload import NotResumable, Payload
from cly.restore.transplant.transplant import Chunks, Diverged, Job
from cly.store.system.times import now

_RELATIVE = re.compile(r"(?:ancestors|subagents|segments)/([^/]+)\.jsonl")
_STARTED = re.compile(r"(\d{4})-(\d\d)-(\d\d)T(\d\d)[-:](\d\d)[-:](\d\d)")
_ORDINAL = re.compile(rb'"ordinal": ?(\d{1,18})')
_PROVIDER = re.compile(rb'("model_provider": ?)"([\w.-]*)"')
_HEAD_BYTES = 200


class _Record(msgspec.Struct):
    timestamp: str = ""
    type: str = ""


# Not the ordinal: two copies that were each merely opened have used the same ones.
_record_key = keyed_by(_Record, lambda record: (record.timestamp, record.type))


class ForkPoint(NamedTuple):
    """This says where a fork or a segment leaves the rollout that it goes on from."""

    offset: int
    ordinal: int | None


def rollouts_of(payload: Payload) -> dict[str, str]:
    """Return the native file of each rollout id: ancestors first, and the newest own one last."""
    session_id = payload.session.session_id
    found = ((_RELATIVE.fullmatch(name), name) for name in payload.names())
    names = {match[1]: name for match, name in found if match and is_session_id(match[1])}
    names.pop(session_id, None)
    names |= {session_id: ROLLOUT} if ROLLOUT in payload.names() else {}
    own = [(rollout, name) for rollout, name in names.items() if is_own_rollout(name)]
    own.sort(key=lambda each: reading_order(each[1], header_of(payload, each[1])))
    return {rollout: name for rollout, name in names.items() if not is_own_rollout(name)} | dict(
        own
    )


def header_of(payload: Payload, name: str) -> Header:
    return read_header(lines_of(payload.read(name)))


def local_rollouts(store: Path, ids: Iterable[str]) -> dict[str, Path]:
    wanted = set(ids)
    found = rollouts_in(str(store), lambda thread, segment: (segment or thread) in wanted)
    return {rollout: Path(path) for rollout, path in found.items()}


def rollout_relation(payload: Payload, name: str, path: Path) -> Relation:
    local = prose_ids("codex", {name: partial(read_local, path)})[0]
    return relation(local, prose_ids("codex", {name: partial(payload.read, name)})[0])


class Rollouts:
    def __init__(self, job: Job) -> None:
        self._job = job
        self.names = rollouts_of(job.payload)
        if not any(map(is_own_rollout, self.names.values())):
            raise job.payload.unfit("it holds no rollout of its own")
        self.newest = list(self.names)[-1]
        self._headers = {each: header_of(job.payload, name) for each, name in self.names.items()}
        self._local = local_rollouts(job.store, self.names.keys() - job.ids.keys())
        self._results: dict[str, Chunks] = {}
        self.changes: dict[str, FileChange] = {}
        for rollout, name in self.names.items():
            self._results[rollout] = self._settle(rollout, name)

    def path(self, rollout: str) -> Path:
        """Return a path among the live sessions, since Codex does not resume an archived one."""
        if rollout in self._local:
            return Path(str(self._local[rollout]).removesuffix(".zst"))
        name = self.names[rollout]
        first = next(self._job.payload.read(name), b"")[:_HEAD_BYTES].decode(errors="replace")
        when = _STARTED.search(f"{Path(self._origin(name)).name} {first} {now()}")
        assert when
        year, month, day, *clock = when.groups()
        ids = dict.fromkeys([self._thread_of(rollout), rollout])
        stem = "_".join(self._job.ids.get(each, each) for each in ids)
        file = f"rollout-{year}-{month}-{day}T{'-'.join(clock)}-{stem}.jsonl"
        return self._job.store / "sessions" / year / month / day / file

    def _origin(self, name: str) -> str:
        native = self._job.payload.session.native
        return next(file.path or "" for file in native if file.name == name)

    def _thread_of(self, rollout: str) -> str:
        """Return the thread of a rollout, which for a segment is not the one in its name."""
        name, thread = self.names[rollout], self._headers[rollout].id
        if is_own_rollout(name):
            allowed = [self._job.payload.session.session_id]
        else:
            owner, segment = ids_in(self._origin(name))
            parents = [header.forked_from for header in self._headers.values()]
            owners = parents if name.startswith(ANCESTORS) else [owner] * (segment == rollout)
            allowed = [rollout, *filter(is_session_id, owners)]
        if thread and thread not in allowed:
            raise self._job.payload.unfit(f"{name} belongs to another thread")
        return thread or allowed[0]

    def _settle(self, rollout: str, name: str) -> Chunks:
        """Note the rollout's change, if it has one, and return its content after that."""
        job, base = self._job, self._headers[rollout].base
        self._thread_of(rollout)
        local, path = self._local.get(rollout), self.path(rollout)
        if not local or not local.stat().st_size:
            content = partial(self._whole, name, self._cut(base, name) if base else None)
            self.changes[rollout] = FileChange(path, content, status_of(path))
            return content
        is_behind = is_own_rollout(name) and job.has_more_prose
        if name.startswith(ANCESTORS):
            state = rollout_relation(job.payload, name, local)
            if state == "diverged":
                raise Diverged(local)
            is_behind = state == "behind"
        seen = status_of(path)
        more = missing_lines(
            local, partial(self._content, name), _record_key, only_prefix=not is_behind
        )
        if not more:
            return partial(read_local, local)
        self.changes[rollout] = FileChange(path, partial(_extended, local, more), seen)
        return self.changes[rollout].content

    def _cut(self, base: Base, child: str) -> ForkPoint | None:
        """Redaction and rewriting have moved it, so it is found again by its records."""
        job, parent, is_segment = self._job, base.thread_id, child.startswith(SEGMENTS)
        if parent not in self._results:
            if parent not in self.names and local_rollouts(job.store, [parent]):
                return None
            cause = "it goes on from the rollout" if is_segment else "it is a fork, and its parent"
            cause += f" {parent}, which is gone" if is_segment else f" {parent} is gone"
            raise NotResumable(job.payload.session, cause)
        name = self.names[parent]
        lines = lines_of(job.payload.read(name))
        # An ancestor is archived up to the fork, but an edit may have gone further back.
        is_cut = name.startswith(ANCESTORS) and not is_segment
        inherited = lines if is_cut else base.inherited(lines)
        return _end_of(count_keys(inherited, _record_key), self._results[parent]())

    def _content(self, name: str) -> Iterator[bytes]:
        job = self._job
        chunks = job.content(name)
        return without_permissions(chunks, job.directory) if job.payload.is_bundled else chunks

    def _whole(self, name: str, cut: ForkPoint | None) -> Iterator[bytes]:
        chunks = self._content(name)
        header, end, rest = next(chunks, b"").partition(b"\n")
        if is_own_rollout(name) and self._job.is_moved:  # The picker hides what `codex exec` began.
            header = header.replace(b'"source":"exec"', b'"source":"cli"', 1)
        if self._job.is_moved:
            header = _PROVIDER.sub(self._own_provider, header, count=1)
        if cut:
            header = _with_number(header, b"end_byte_offset", cut.offset)
        if cut and cut.ordinal is not None:
            header = _with_number(header, b"end_ordinal_exclusive", cut.ordinal)
        if cut and cut.ordinal is not None and not name.startswith(SEGMENTS):
            header = _with_number(header, b"forked_from_ordinal_exclusive", cut.ordinal)
        return _numbered_from(cut.ordinal if cut else None, chain([header + end + rest], chunks))

    def _own_provider(self, found: re.Match[bytes]) -> bytes:
        provider = usable_provider(self._job.store, found[2].decode())
        return found[1] + msgspec.json.encode(provider)


def _end_of(wanted: Counter[Hashable], chunks: Iterable[bytes]) -> ForkPoint:
    cut, offset, left = ForkPoint(0, None), 0, wanted.total()
    for line in lines_of(chunks):
        offset += len(line)
        if wanted[key := _record_key(line)] > 0:
            wanted[key] -= 1
            cut, left = ForkPoint(offset, _next_ordinal(line)), left - 1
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
    """Renumber the records so that ordinals have no gap, also from a parent into its fork."""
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
