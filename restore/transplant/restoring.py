"""Restore one session: decide how it stands to a local copy, then write it."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from cly.ingest.agents.catalog import can
from cly.restore.agents.registry import client_for
from cly.restore.transplant.destination import (
    mapped,
    own_directory,
    path_changes,
    require_text,
    store_for,
)
from cly.restore.transplant.logs import prose_ids, relation
from cly.restore.transplant.payload import Payload
from cly.restore.transplant.redacted_values import MarkerCount, redaction_warning
from cly.restore.transplant.registry import require_transplant
from cly.restore.transplant.rewriting.rewriter import Renames, Rewriter
from cly.restore.transplant.transplant import Copy, Diverged, Edit, Job, Transplant
from cly.store.config.locations import state_home
from cly.store.errors import ClyError
from cly.store.model import Session
from cly.store.shares.originals import note_original
from cly.store.system.locks import locked

# How the local copy stood. The first two are restored, the next two skipped, the last two refused.
Local = Literal["missing", "behind", "equal", "ahead", "diverged", "open"]
_STATUS: dict[Local, Literal["restored", "skipped", "refused"]] = {
    "missing": "restored",
    "behind": "restored",
    "equal": "skipped",
    "ahead": "skipped",
    "diverged": "refused",
    "open": "refused",
}


class RestoreOptions(NamedTuple):
    directory: str | None = None  # where the user wants it; by default where a local copy is
    fallback: str | None = None  # where there is no copy either; by default its own directory
    mappings: Mapping[str, str] = {}
    store: Path | None = None
    new_id: bool = False


class Outcome(msgspec.Struct, frozen=True, kw_only=True):
    agent: str
    session_id: str
    origin_session_id: str
    title: str
    status: Literal["restored", "skipped", "refused", "failed"]
    local_copy: Local
    path: str
    store: str
    directory: str
    residual_origin_paths: list[str] = []
    left_out: list[str] = []
    warnings: list[str] = []
    redacted_values: int = 0  # markers in what was written


class Plan(NamedTuple):
    outcome: Outcome
    edit: Edit | None = None
    rewriter: Rewriter | None = None
    markers: MarkerCount | None = None
    original: Session | None = None  # of a copy that gets a new id

    def carry_out(self, *, dry_run: bool = False) -> Outcome:
        if not self.edit or not self.rewriter:
            return self.outcome
        try:
            if dry_run:
                self.edit.rehearse()
            else:
                if self.original:
                    note_original(self.outcome.agent, self.outcome.session_id, self.original)
                self.edit.apply()
        except Diverged:
            return msgspec.structs.replace(self.outcome, status="refused", local_copy="diverged")
        redacted = self.markers.total() if self.markers else 0
        return msgspec.structs.replace(
            self.outcome,
            residual_origin_paths=sorted(self.rewriter.residuals),
            redacted_values=redacted,
            warnings=self.outcome.warnings + [redaction_warning(redacted)] * bool(redacted),
        )


@contextmanager
def restore_lock() -> Iterator[None]:
    """Lock from planning to writing, so that two restores cannot both find a session missing."""
    busy = ClyError(
        "Another cly command is restoring a session.",
        hint="Try again when it has ended.",
        code="restore-busy",
    )
    with locked(os.path.join(state_home(), "restore.lock"), wait=600, busy=busy):
        yield


def plan_restore(payload: Payload, request: RestoreOptions) -> Plan:
    markers = MarkerCount(payload)
    payload, session = markers.payload, payload.session
    transplant = require_transplant(session)
    store = request.store or store_for(session, is_bundled=payload.is_bundled)
    wanted = request.directory or mapped(session.directory, request.mappings)
    directory = wanted or request.fallback or own_directory(session) or os.path.realpath(".")
    copy = None if request.new_id else transplant.find(store, session.session_id, directory)
    if not (copy or wanted or request.new_id):
        copy = transplant.find(store, session.session_id, None)
    local: Local = "missing"
    if copy:
        local, own = _compare(transplant, payload, copy, store)
        if own and own != directory and _is_found_in(own, transplant, payload, copy, store):
            # An agent that finds its copy from anywhere can leave a folder that is gone.
            is_stuck = not wanted or can(session.agent, "keeps-directory")
            directory = own if is_stuck or os.path.isdir(own) else directory
    if not copy:
        require_text(directory)
    ids = transplant.new_ids(payload, store) if request.new_id else {}
    renames = Renames(
        path_changes(session, store, directory, request.mappings),
        session.directory or "",
        transplant.folders(session, directory),
        transplant.hashes(session, directory) | ids,
    )
    is_moved = renames.changes_anything()
    job = Job(payload, store, directory, ids, Rewriter(renames), is_moved, copy, local == "behind")
    if copy and local in ("ahead", "diverged", "open"):
        return Plan(_outcome(job, local, copy.path))
    try:
        edit = transplant.edit(job)
    except Diverged as conflict:
        return Plan(_outcome(job, "diverged", conflict.path))
    if edit.is_empty():
        return Plan(_outcome(job, "equal", edit.path))
    outcome = _outcome(job, "behind" if copy else "missing", edit.path)
    remarks = {"left_out": list(edit.left_out), "warnings": transplant.warnings(store)}
    original = session if request.new_id else None
    return Plan(msgspec.structs.replace(outcome, **remarks), edit, job.rewriter, markers, original)


def _compare(
    transplant: Transplant, payload: Payload, copy: Copy, store: Path
) -> tuple[Local, str | None]:
    """Return how the local copy stands, and the directory that it names."""
    from cly.restore.runs.inventory import is_open

    agent, session_id = payload.session.agent, payload.session.session_id
    local, facts = prose_ids(agent, copy.files)
    is_locked = client_for(agent).is_locked(str(store), session_id)
    if is_locked or is_open(agent, session_id, str(store)):
        return "open", facts.directory
    files = {name: partial(payload.read, name) for name in transplant.prose_files(payload)}
    return relation(local, prose_ids(agent, files)[0]), facts.directory


def _is_found_in(
    directory: str, transplant: Transplant, payload: Payload, copy: Copy, store: Path
) -> bool:
    """Return whether the agent finds the copy there. It misses one in another project's folder."""
    found = transplant.find(store, payload.session.session_id, directory)
    return found is not None and found.path == copy.path


def _outcome(job: Job, local: Local, path: Path) -> Outcome:
    session = job.payload.session
    return Outcome(
        agent=session.agent,
        session_id=job.session_id,
        origin_session_id=session.session_id,
        title=session.title,
        status=_STATUS[local],
        local_copy=local,
        path=str(path),
        store=str(job.store),
        directory=job.directory,
    )
