"""Describe the running agents as a snapshot would, and what would keep each from coming back."""

import msgspec

from cly.restore.agents.registry import AGENTS
from cly.restore.runs.inventory import Active, inventory
from cly.restore.snapshots.records import records_of
from cly.store.tree.snapshots import ResumeOptions, SavedRun


class RunStatus(msgspec.Struct, frozen=True, kw_only=True):
    run_id: str
    pid: int
    agent: str
    kind: str  # the agent again, under the name that a snapshot uses
    profile: str
    session_id: str | None
    directory: str
    store: str
    source: str
    started: str
    history: str | None
    fresh: bool
    bypass: bool
    resume_options: ResumeOptions
    problem: str | None
    candidates: list[str]  # what a run with no known conversation may hold, the newest first


def status_of(*, register: bool = False) -> tuple[list[SavedRun], list[RunStatus]]:
    active = inventory(register=register)
    records = records_of(active)
    possible: dict[str, list[str]] = {}
    if unbound := [one.run for one in active if not (one.run.session_id or one.fresh)]:
        from cly.restore.runs.histories import candidates

        possible = candidates(unbound, [one.run for one in active])
    return records, [
        _status(one, record, possible.get(record.run_id, []))
        for one, record in zip(active, records, strict=True)
    ]


def _status(active: Active, record: SavedRun, candidates: list[str]) -> RunStatus:
    run, options = active.run, record.resume_options or ResumeOptions()
    return RunStatus(
        run_id=run.run_id,
        pid=run.identity.pid,
        agent=run.agent,
        kind=run.agent,
        profile=run.profile,
        session_id=run.session_id,
        directory=record.directory,
        store=run.store,
        source=run.source,
        started=run.started,
        history=active.history,
        fresh=active.fresh,
        bypass=record.bypass,
        resume_options=options,
        problem=_problem(active, options),
        candidates=candidates,
    )


def _problem(active: Active, options: ResumeOptions) -> str | None:
    run = active.run
    if run.agent not in AGENTS:
        return f"cly cannot resume conversations of {run.agent}."
    if not (run.session_id or active.fresh):
        return f"its conversation is not known. Run `cly snapshot bind {run.run_id} SESSION_ID`."
    if not (active.history or active.fresh):
        return f"{run.store} has no readable history of it yet."
    if options.omitted_flags:
        flags = ", ".join(options.omitted_flags)
        return f"a snapshot cannot hold {flags}. `cly snapshot adopt` takes other flags for it."
    return None
