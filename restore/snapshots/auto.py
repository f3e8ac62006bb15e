"""Keep the automatic checkpoint current, and restore it at login once a boot."""

from collections.abc import Callable, Sequence

import msgspec

from cly.ingest.background import service
from cly.ingest.background.login.registry import LoginStatus
from cly.ingest.background.settings import check_interval, saved_settings
from cly.ingest.background.worker import CHECKPOINTS, WorkerStatus
from cly.restore.runs.inventory import Active, inventory
from cly.restore.snapshots import shelf
from cly.restore.snapshots.auto_state import AutoState, BootReceipt, changing_state, read_state
from cly.restore.snapshots.opening import launch_failure, restore
from cly.restore.snapshots.plan import Plan, SnapshotOptions, Step, missing_steps
from cly.restore.snapshots.receipts import launches
from cly.restore.snapshots.records import records_of
from cly.store.errors import ClyError, NothingSelected
from cly.store.library import Library
from cly.store.system.process_identity import boot_id
from cly.store.system.times import now
from cly.store.tree.snapshots import AUTO, SavedRun, Snapshot


class AutoStatus(msgspec.Struct, frozen=True, kw_only=True):
    enabled: bool
    interval: float
    restore_on_login: bool
    worker: WorkerStatus
    login: LoginStatus
    checkpoint: Snapshot | None
    receipt: BootReceipt | None
    hold: str | None


def status(library: Library) -> AutoStatus:
    state, settings = read_state(), saved_settings()
    return AutoStatus(
        enabled=settings.checkpoint,
        interval=settings.checkpoint_interval,
        restore_on_login=settings.restore_on_login,
        worker=service.part_status(CHECKPOINTS),
        login=service.login_status("checkpoint"),
        checkpoint=shelf.read_checkpoint(library),
        receipt=state.receipt,
        hold=state.hold,
    )


def enable(interval: float, *, restore_on_login: bool) -> None:
    check_interval(interval)
    with changing_state() as state:
        state.settled_boot = boot_id()
    changes = {"checkpoint_interval": interval, "restore_on_login": restore_on_login}
    with service.switching():
        service.set_at_login({"checkpoint": True, **changes})
        service.run_as_set()


def disable() -> None:
    """Stop checkpointing. The checkpoint itself stays, and can still be restored."""
    with service.switching():
        service.switch_off_at_login("checkpoint")
        if service.is_running():
            service.run_as_set()


def save_now(library: Library) -> tuple[Snapshot, bool]:
    """Replace the checkpoint, whatever holds it. Returns it, and whether it changed."""
    with changing_state() as state:
        if not (active := inventory(register=True)):
            raise NothingSelected("No agent is running, so the checkpoint was kept.")
        result = shelf.replace_checkpoint(library, _resolved(active))
        state.held = False
        return result


def tick(library: Library) -> None:
    """Run one round of the worker."""
    with changing_state() as state:
        active = inventory(register=True)
        if state.hold and not _are_all_back(state, active):
            return
        if active:
            shelf.replace_checkpoint(library, _resolved(active))
        state.held = False


def at_login(library: Library) -> None:
    """Restore the checkpoint if that is due, and then start the service whatever came of it."""
    settings = saved_settings()
    try:
        if settings.checkpoint and _hold_for_restore(is_wanted=settings.restore_on_login):
            _restore_checkpoint(library)
    finally:
        service.start_at_login()


def _hold_for_restore(*, is_wanted: bool) -> bool:
    """Return whether this login restores the checkpoint, which is then held as it is."""
    with changing_state() as state:
        is_due = is_wanted and state.settled_boot != boot_id()
        state.settled_boot = boot_id()
        if is_due:
            state.receipt, state.held = (
                BootReceipt(boot=boot_id(), created=now(), at_login=True),
                True,
            )
    return is_due


def checkpoint_hold(snapshot: Snapshot, *, at_login: bool = False) -> Callable[[Plan], None]:
    """Return the callback by which a restore keeps half-open windows out of the checkpoint."""
    if snapshot.snapshot_id != AUTO or not shelf.is_from_here(snapshot):
        return lambda plan: None

    def note(plan: Plan) -> None:
        failure = plan.refusal or launch_failure(plan)
        status = "failed" if failure else "uncertain" if plan.having("planned") else "opened"
        _note(status, failure, plan, at_login)

    return note


def _restore_checkpoint(library: Library) -> None:
    try:
        if not (checkpoint := shelf.read_checkpoint(library)):
            _note("nothing", None, None, True)
            return
        note = checkpoint_hold(checkpoint, at_login=True)
        plan = restore(library, checkpoint, SnapshotOptions(at_login=True), note)
    except (ClyError, OSError) as error:
        _note("failed", error, None, True)
        raise
    note(plan)
    if failure := plan.refusal or launch_failure(plan):
        raise failure


def _note(status: str, error: Exception | None, plan: Plan | None, at_login: bool) -> None:
    with changing_state() as state:
        state.held, state.settled_boot = status != "nothing", boot_id()
        state.receipt = BootReceipt(
            boot=boot_id(),
            created=now(),
            at_login=at_login,
            status=status,
            error=str(error) if error else None,
            sessions=launches(plan) if plan else [],
        )


def _are_all_back(state: AutoState, active: Sequence[Active]) -> bool:
    steps = [
        Step(
            SavedRun(kind=one.agent, directory="", session_id=one.session_id, fresh=one.fresh),
            one.directory,
        )
        for one in (state.receipt.sessions if state.receipt else ())
        if one.status != "skipped"
    ]
    return bool(steps) and not missing_steps(steps, active)


def _resolved(active: Sequence[Active]) -> list[SavedRun]:
    if unresolved := [one.run for one in active if not (one.history or one.fresh)]:
        causes = "; ".join(
            f"{run.agent} run {run.run_id} has no "
            + ("readable history" if run.session_id else "known conversation")
            for run in unresolved
        )
        hint = "See `cly snapshot status`, and use `cly snapshot bind`."
        raise ClyError(f"The checkpoint was kept: {causes}.", hint=hint, code="unresolved")
    return records_of(active)
