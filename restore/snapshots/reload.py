"""Reload: stop every running agent, then open a snapshot's conversations."""

import os
from collections.abc import Callable

import msgspec

from cly.restore.reopen.tickets import reopening_lock
from cly.restore.runs.inventory import Active, inventory
from cly.restore.snapshots import shelf
from cly.restore.snapshots.opening import launch_failure, open_windows, put_histories_back
from cly.restore.snapshots.plan import Plan, SnapshotOptions, make_plan
from cly.restore.snapshots.receipts import Launch, launches, write_receipt
from cly.restore.snapshots.records import records_of
from cly.restore.snapshots.stopping import encloses_this_process, family_of, stop
from cly.store.config.locations import state_home
from cly.store.errors import ClyError, NothingSelected
from cly.store.library import Library
from cly.store.system.process_identity import ProcessId
from cly.store.system.times import now
from cly.store.tree.snapshots import Snapshot


class AgentToStop(msgspec.Struct, frozen=True):
    """This is a running agent that would be stopped."""

    run_id: str
    agent: str
    session_id: str | None
    directory: str
    pids: list[int]


class ReloadPlan(msgspec.Struct, frozen=True):
    plan: Plan
    active: list[Active]
    families: list[list[ProcessId]]

    @property
    def targets(self) -> list[AgentToStop]:
        runs = [one.run for one in self.active]
        return [
            AgentToStop(
                run.run_id, run.agent, run.session_id, run.directory, [p.pid for p in family]
            )
            for run, family in zip(runs, self.families, strict=True)
        ]

    @property
    def refusal(self) -> ClyError | None:
        if run := encloses_this_process([one.run for one in self.active]):
            message = f"This command runs inside {run.agent}, which the reload would stop."
            return ClyError(message, hint="Use another terminal.", code="inside-agent")
        if self.plan.refusal or self.plan.having("planned"):
            return self.plan.refusal
        return NothingSelected("The snapshot has nothing to reopen, so nothing was stopped.")


class Receipt(msgspec.Struct, kw_only=True):
    schema: int = 1
    path: str
    created: str
    snapshot_id: str
    recovery_snapshot_id: str | None
    # Either stopping or opening while it is under way; then done, stop-failed or launch-failed.
    status: str = "stopping"
    stopped: list[AgentToStop]
    survivors: list[int] = []
    sessions: list[Launch]


def plan_reload(library: Library, snapshot: Snapshot, request: SnapshotOptions) -> ReloadPlan:
    active = inventory()
    plan = make_plan(library, snapshot, request, [])
    return ReloadPlan(plan, active, [family_of(one.run) for one in active])


def reload(
    library: Library,
    shown: ReloadPlan,
    request: SnapshotOptions,
    *,
    was_asked: bool,
    force: bool,
    wait: float,
    progress: Callable[[Plan], None],
) -> tuple[Plan, Receipt, ClyError | None]:
    """Check everything again, and carry it out. Raises only where nothing was stopped."""
    with reopening_lock():
        current = plan_reload(library, shown.plan.snapshot, request)
        if refusal := current.refusal or _change(shown, current, was_asked):
            raise refusal
        plan = current.plan
        put_histories_back(library, plan)
        receipt = _begin(library, current)

        def note(status: str) -> None:
            receipt.status, receipt.sessions = status, launches(plan)
            write_receipt(receipt.path, receipt)
            progress(plan)

        note("stopping")
        members = [member for family in current.families for member in family]
        receipt.survivors = [one.pid for one in stop(members, wait=wait, force=force)]
        if receipt.survivors:
            note("stop-failed")
            return plan, receipt, _stop_failure(receipt)
        open_windows(plan, lambda _: note("opening"))
        note("launch-failed" if launch_failure(plan) else "done")
        return plan, receipt, launch_failure(plan)


def _change(shown: ReloadPlan, current: ReloadPlan, was_asked: bool) -> ClyError | None:
    """Return an error if what is running has changed since the preview.

    Tools come and go, so their processes count only where the user agreed to a list of them.
    """

    def facts(one: ReloadPlan) -> object:
        runs = {(active.run.process, active.run.session_id) for active in one.active}
        members = {member for family in one.families for member in family}
        return runs, [step.reopening for step in one.plan.steps], was_asked and members

    if facts(shown) == facts(current):
        return None
    message = "What is running has changed since the preview, so nothing was stopped."
    return ClyError(message, hint="Run the command again.", code="inventory-changed")


def _begin(library: Library, current: ReloadPlan) -> Receipt:
    records = records_of(current.active)
    recovery = shelf.save(library, records, "recovery").snapshot_id if records else None
    name = f"{now()[:19].replace(':', '')}Z-{os.urandom(4).hex()}.json"
    return Receipt(
        path=os.path.join(state_home(), "reloads", name),
        created=now(),
        snapshot_id=current.plan.snapshot.snapshot_id,
        recovery_snapshot_id=recovery,
        stopped=current.targets,
        sessions=[],
    )


def _stop_failure(receipt: Receipt) -> ClyError:
    pids = ", ".join(map(str, receipt.survivors))
    return ClyError(
        f"These processes did not stop, so nothing was reopened: {pids}.",
        hint=f"`cly snapshot reload {receipt.snapshot_id} --force` kills them; "
        f"`cly snapshot restore {receipt.recovery_snapshot_id}` brings back the others.",
        code="stop-failed",
    )
