"""Plan a restore: what would open for each record, or why it cannot."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from cly.restore.agents.client import is_session_id
from cly.restore.agents.profiles import Profile, profile_for, require_profile
from cly.restore.agents.registry import AGENTS
from cly.restore.reopen.bypass import Origin, Trust, trust_in
from cly.restore.reopen.plan import Planner, Reopening
from cly.restore.runs.fold import Run
from cly.restore.runs.inventory import Active, find_histories
from cly.restore.snapshots.options import saved_flags
from cly.restore.snapshots.relocation import Mappings, Relocation
from cly.restore.snapshots.seal import is_own
from cly.restore.snapshots.shelf import is_from_here, is_original
from cly.restore.terminals.registry import choose_terminal
from cly.restore.terminals.terminal import Terminal
from cly.store.errors import ClyError, SessionNotFound, UsageError
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.system.unicode_paths import same_path
from cly.store.tree.snapshots import SavedRun, Snapshot

# Before the windows open: planned, active, skipped or blocked. Afterwards: opened or failed.
State = Literal["planned", "active", "skipped", "blocked", "opened", "failed"]
_UNRESOLVED = ("unresolved", "not-resumable", "history-missing")


class SnapshotOptions(msgspec.Struct, frozen=True):
    terminal: str | None = None
    mappings: Mappings = ()
    skip_unresolved: bool = False
    skip: Sequence[str] = ()  # starts of run ids or session ids
    keep_bypass: bool = False
    at_login: bool = False


class Step(msgspec.Struct):
    record: SavedRun
    directory: str
    state: State = "planned"
    reopening: Reopening | None = None
    bypass: bool = False
    from_library: bool = False  # Its history is put back first.
    problems: list[ClyError] = []
    warnings: Sequence[str] = ()  # about putting it back


class Plan(msgspec.Struct):
    snapshot: Snapshot
    steps: list[Step]
    terminal: Terminal | None = None
    terminal_problem: ClyError | None = None

    def having(self, *states: State) -> list[Step]:
        return [step for step in self.steps if step.state in states]

    @property
    def refusal(self) -> ClyError | None:
        """Set unless every step can go ahead."""
        problems = [(label(s.record), e) for s in self.having("blocked") for e in s.problems]
        problems += [("terminal", self.terminal_problem)] if self.terminal_problem else []
        if not problems:
            return None
        lines = [f"  {name}: {error.message}" for name, error in problems]
        hint = "\n".join(dict.fromkeys(error.hint for _, error in problems if error.hint))
        message = "\n".join(["Nothing was opened:", *lines])
        return ClyError(message, hint=hint, code="preflight-failed")


def make_plan(
    library: Library, snapshot: Snapshot, request: SnapshotOptions, active: Sequence[Active]
) -> Plan:
    """Plan a restore without changing anything. Conversations among `active` are left alone."""
    relocation = Relocation(snapshot, request.mappings)
    steps = [Step(one, _directory(library, one, relocation)) for one in snapshot.sessions]
    plan = Plan(snapshot, steps)
    waiting = missing_steps(plan.steps, active)
    seen: set[tuple[str, str | None]] = set()
    for step in plan.steps:
        record = step.record
        if not any(step is other for other in waiting):
            step.state = "active"
        elif (record.kind, record.session_id) in seen or is_named(record, request.skip):
            step.state = "skipped"
        else:
            _check(library, step, snapshot, request, relocation)
        if record.session_id and step.state != "skipped":
            seen.add((record.kind, record.session_id))
    if request.terminal or plan.having("planned", "blocked"):
        try:
            plan.terminal = choose_terminal(request.terminal, graphical=request.at_login)
        except UsageError:
            raise
        except ClyError as error:
            plan.terminal_problem = error
    return plan


def _directory(library: Library, record: SavedRun, relocation: Relocation) -> str:
    """Return where a saved run goes on. Without a --map-dir for it, that may be another clone."""
    usual = relocation.directory(record)
    if os.path.isdir(usual) or relocation.is_mapped(record):
        return usual
    from cly.store.projects.clones import directory_here

    # A snapshot names no project, but any session that ran in that directory does.
    near = (entry.session for entry in library.sessions(Filter(directories=(record.directory,))))
    session = next(
        (each for each in near if same_path(each.directory or "", record.directory)), None
    )
    return (session and directory_here(session, usual)) or usual


def missing_steps(steps: Sequence[Step], active: Sequence[Active]) -> list[Step]:
    """Return the steps that no running client stands for."""
    sessions = {(one.run.agent, one.run.session_id) for one in active if one.run.session_id}
    recorded = {(step.record.kind, step.record.session_id) for step in steps}
    spare = [
        one.run
        for one in active
        if not one.run.session_id or (one.run.agent, one.run.session_id) not in recorded
        if not one.run.resumed
    ]
    missing = []
    for step in steps:
        record = step.record
        if (record.kind, record.session_id) in sessions:
            continue
        # A window that had no conversation comes back under another id.
        alike = [
            r for r in spare if r.agent == record.kind and same_path(r.directory, step.directory)
        ]
        if record.fresh and alike:
            spare.remove(alike[0])
        else:
            missing.append(step)
    return missing


def label(record: SavedRun) -> str:
    return f"{record.kind} {record.session_id or f'run {record.run_id}'}"


def is_named(record: SavedRun, names: Sequence[str]) -> bool:
    starts = tuple(filter(None, names))
    return record.run_id.startswith(starts) or (record.session_id or "").startswith(starts)


def _check(
    library: Library,
    step: Step,
    snapshot: Snapshot,
    request: SnapshotOptions,
    relocation: Relocation,
) -> None:
    record = step.record
    is_ours = is_own(record) or (is_original(snapshot) and is_from_here(snapshot))
    origin: Origin = "own-snapshot" if is_ours else "foreign-snapshot"
    trust = trust_in(origin, keep_bypass=request.keep_bypass, at_login=request.at_login)
    try:
        _prepare(library, step, is_ours, relocation, trust)
    except ClyError as error:
        step.problems.append(error)
    if step.problems:
        is_unresolved = any(error.code in _UNRESOLVED for error in step.problems)
        step.state = "skipped" if is_unresolved and request.skip_unresolved else "blocked"


def _prepare(
    library: Library, step: Step, is_ours: bool, relocation: Relocation, trust: Trust
) -> None:
    record = step.record
    _require_resolved(record)
    own_store = (record.native_root or "") if is_ours else ""
    profile = (
        require_profile(record.profile) if record.profile else profile_for(record.kind, own_store)
    )
    store = _store(profile, own_store)
    session_id = record.session_id
    run = Run(process="", agent=record.kind, session_id=session_id, store=store)
    if not find_histories([run]):
        step.from_library = _is_archived(library, step, store)
        session_id = session_id if step.from_library else None
    run.directory, run.profile = step.directory, record.profile
    try:
        run.flags = saved_flags(record, profile.client, profile.flags, relocation)
    except ClyError as error:
        step.problems.append(error)
    notes = []
    if saved := record.resume_options:
        run.flags_known = saved.permissions != "unknown"
    else:
        trust = trust._replace(settings=True)  # The flags are this machine's own.
        notes.append("The snapshot has no resume options for it, so it gets its profile's flags.")
    trust = trust._replace(history=trust.history and not record.bypass)
    reopening, _, step.bypass = Planner().plan(run, session_id, trust)
    step.reopening = reopening._replace(notes=[*notes, *reopening.notes, *step.warnings])


def _require_resolved(record: SavedRun) -> None:
    skip = "--skip-unresolved opens the others."
    if record.kind not in AGENTS:
        message = f"cly cannot resume conversations of {record.kind}."
        raise ClyError(message, hint=skip, code="not-resumable")
    if not record.session_id and not record.fresh:
        hint = f"Use `cly snapshot bind` while it runs, then take a new snapshot. {skip}"
        raise ClyError("Its conversation is not known.", hint=hint, code="unresolved")
    if record.session_id and not is_session_id(record.session_id):
        raise ClyError("That is not a session id.", code="flags-invalid")


def _store(profile: Profile, recorded: str) -> str:
    """Return the profile's store, unless it names none and the run had one from its shell."""
    is_pinned = profile.store or profile.client.store_variable in profile.env
    return recorded if os.path.isdir(recorded) and not is_pinned else profile.store_path()


def _is_archived(library: Library, step: Step, store: str) -> bool:
    """Return whether the library can supply the history.

    If it must and cannot, the step says so.
    """
    record, cause = step.record, "and neither has the library"
    if record.session_id:
        from cly.restore.transplant.putting_back import put_back

        try:
            step.warnings = put_back(
                library,
                record.kind,
                record.session_id,
                store=Path(store),
                directory=step.directory,
                dry_run=True,
            ).warnings
            return True
        except SessionNotFound:
            pass
        except ClyError as error:
            cause = f"and the library cannot supply it: {error.message.rstrip('.')}"
    if not record.fresh:
        hint = "Run `cly document` and `cly sync` where it ran. --skip-unresolved opens the others."
        message = f"{store} has no readable history of it, {cause}."
        step.problems.append(ClyError(message, hint=hint, code="history-missing"))
    return False
