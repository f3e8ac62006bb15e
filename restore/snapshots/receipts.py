"""Turn a restore's steps into plain data, for JSON output and for receipts in the state folder."""

import json

import msgspec

from cly.restore.snapshots.plan import Plan, Step
from cly.store.system.files import write_atomic


class Problem(msgspec.Struct, frozen=True):
    code: str
    error: str


class Launch(msgspec.Struct, frozen=True, kw_only=True):
    """This is one step of a restore. `opened` is the terminal's word; the agent may still fail."""

    run_id: str
    agent: str
    session_id: str | None
    profile: str
    directory: str
    status: str
    command: list[str] | None
    fresh: bool
    bypass: bool
    from_library: bool
    warnings: list[str]
    problems: list[Problem]


def launches(plan: Plan) -> list[Launch]:
    return [_launch(step) for step in plan.steps]


def write_receipt(path: str, receipt: msgspec.Struct) -> None:
    write_atomic(path, json.dumps(msgspec.to_builtins(receipt), indent=2).encode() + b"\n")


def _launch(step: Step) -> Launch:
    record = step.record
    reopening = step.reopening if step.state not in ("blocked", "skipped") else None
    return Launch(
        run_id=record.run_id,
        agent=record.kind,
        session_id=record.session_id,
        profile=record.profile,
        directory=step.directory,
        status=step.state,
        command=reopening.command if reopening else None,
        fresh=record.fresh,
        bypass=step.bypass,
        from_library=step.from_library,
        warnings=list(reopening.notes) if reopening else [],
        problems=[Problem(error.code, error.message) for error in step.problems],
    )
