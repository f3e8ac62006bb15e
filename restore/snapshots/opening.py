"""Carry out a restore's plan."""

import time
from collections.abc import Callable

from cly.restore.reopen.opener import put_history_back
from cly.restore.reopen.tickets import open_window, opening_since, reopening_lock
from cly.restore.runs.inventory import inventory
from cly.restore.snapshots.plan import Plan, SnapshotOptions, label, make_plan
from cly.store.errors import ClyError
from cly.store.library import Library
from cly.store.tree.snapshots import Snapshot


def restore(
    library: Library,
    snapshot: Snapshot,
    request: SnapshotOptions,
    progress: Callable[[Plan], None] = lambda plan: None,
) -> Plan:
    """Open all or nothing, as far as a preflight can tell. The plan's steps say what happened."""
    asked = time.time()
    with reopening_lock():
        opening = opening_since(asked)  # Read first: a window leaves this set by becoming active.
        plan = make_plan(library, snapshot, request, inventory())
        for step in plan.having("planned"):
            if step.record.session_id and (step.record.kind, step.record.session_id) in opening:
                step.state = "active"
        if not plan.refusal:
            put_histories_back(library, plan)
            open_windows(plan, progress)
    return plan


def put_histories_back(library: Library, plan: Plan) -> None:
    for step in plan.having("planned"):
        if step.from_library and step.reopening:
            put_history_back(library, step.reopening)


def open_windows(plan: Plan, progress: Callable[[Plan], None]) -> None:
    """Open the windows until one fails, since the terminal would most likely fail the rest."""
    for step in plan.having("planned"):
        assert plan.terminal and step.reopening
        progress(plan)
        try:
            open_window(plan.terminal, step.reopening)
            step.state = "opened"
        except (ClyError, OSError) as error:
            step.state = "failed"
            step.problems.append(ClyError(str(error), code="terminal-failed"))
            break
    progress(plan)


def launch_failure(plan: Plan) -> ClyError | None:
    for step in plan.having("failed"):
        opened, wanted = plan.having("opened"), plan.having("opened", "failed", "planned")
        return ClyError(
            f"Opened {len(opened)} of {len(wanted)}. {label(step.record)}: {step.problems[-1]}",
            hint=f"`cly snapshot restore {plan.snapshot.snapshot_id}` opens the rest; "
            "give it the same --map-dir and --skip options.",
            code="launch-incomplete",
        )
    return None
