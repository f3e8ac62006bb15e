"""Carry out `snapshot restore` and `snapshot reload`."""

import os
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from cly.cli.options import Yes, a_number
from cly.cli.output import Reply, tell, warn
from cly.cli.text import Line, Styled, count, short_path, table
from cly.store.errors import ClyError, NothingSelected
from cly.store.system.signatures import spread

if TYPE_CHECKING:
    from cly.restore.snapshots.plan import Plan, SnapshotOptions
    from cly.restore.snapshots.reload import AgentToStop
    from cly.store.library import Library
    from cly.store.tree.snapshots import Snapshot

Selector = Annotated[
    str, typer.Argument(metavar="[latest|DATE|ID|auto]", help="A date is a UTC date.")
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Check and show the plan; change nothing.")]
_WORDS = {"planned": "to open", "active": "already open"}


class OpeningOptions(NamedTuple):
    """This holds the options that say what opens, and how."""

    terminal: Annotated[
        str | None, typer.Option("--terminal", metavar="NAME", help="Default: CLY_TERMINAL.")
    ] = None
    map_dir: Annotated[
        list[str] | None,
        typer.Option("--map-dir", metavar="OLD=NEW", help="A directory has moved. Repeatable."),
    ] = None
    skip_unresolved: Annotated[
        bool, typer.Option("--skip-unresolved", help="Leave out runs with no known conversation.")
    ] = False
    skip: Annotated[
        list[str] | None,
        typer.Option("--skip", metavar="ID", help="Leave out this run or session. Repeatable."),
    ] = None
    keep_bypass: Annotated[
        bool,
        typer.Option(
            "--keep-bypass", help="Trust another machine's bypass, settings and tool grants."
        ),
    ] = False

    def request(self) -> "SnapshotOptions":
        from cly.restore.snapshots.plan import SnapshotOptions
        from cly.restore.snapshots.relocation import parse_mappings

        mappings, skip = parse_mappings(self.map_dir or ()), self.skip or ()
        return SnapshotOptions(
            self.terminal, mappings, self.skip_unresolved, skip, self.keep_bypass
        )


@spread
def restore(
    selector: Selector = "latest", dry_run: DryRun = False, *, how: OpeningOptions
) -> Reply:
    """Reopen a snapshot's conversations, each in its own window, directory and flags.

    If any of them cannot be opened, none is.

    \b
    cly snapshot restore latest --dry-run
    cly snapshot restore 2026-10-07 --terminal tmux --map-dir /old/code=~/code
    """
    from cly.restore.runs.inventory import inventory
    from cly.restore.snapshots import auto, opening
    from cly.restore.snapshots.plan import make_plan
    from cly.store.library import Library

    request = how.request()
    with Library.open() as library:
        snapshot = _chosen(library, selector, request)
        if dry_run:
            plan = make_plan(library, snapshot, request, inventory())
        else:
            plan = opening.restore(library, snapshot, request, auto.checkpoint_hold(snapshot))
    failure = plan.refusal or opening.launch_failure(plan) or _nothing(plan)
    return Reply(_payload(plan, dry_run), _plan_lines(plan), failure)


@spread
def reload(
    selector: Selector = "latest",
    dry_run: DryRun = False,
    yes: Yes = False,
    force: Annotated[bool, typer.Option("--force", help="Kill what does not stop.")] = False,
    timeout: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0, callback=a_number, help="How long agents get to stop."
        ),
    ] = 10,
    *,
    how: OpeningOptions,
) -> Reply:
    """Stop every running agent, then reopen a snapshot's conversations.

    What was running is first saved as a snapshot of its own. Run it from another terminal.

    \b
    cly snapshot reload latest --dry-run
    cly snapshot reload auto --yes --force
    """
    from cly.cli.interaction import confirm, is_interactive
    from cly.restore.snapshots import auto
    from cly.restore.snapshots import reload as reloading
    from cly.store.library import Library

    request = how.request()
    with Library.open() as library:
        snapshot = _chosen(library, selector, request)
        shown = reloading.plan_reload(library, snapshot, request)
        payload = {**_payload(shown.plan, dry_run), "stop": shown.targets}
        preview = [*_stop_lines(shown.targets), *_plan_lines(shown.plan)]
        if dry_run or shown.refusal:
            return Reply(payload, preview, shown.refusal)
        is_asked = bool(shown.active) and not yes
        if is_asked and is_interactive():
            tell(*preview)
        confirm(_warning(len(shown.active)), word="reload", yes=not is_asked)
        hold = auto.checkpoint_hold(snapshot)
        options = {"was_asked": is_asked, "force": force}
        plan, receipt, failure = reloading.reload(
            library, shown, request, **options, wait=timeout, progress=hold
        )
    payload |= {**_payload(plan, False), "stop": receipt.stopped, "receipt": receipt.path}
    payload |= {"recovery_snapshot_id": receipt.recovery_snapshot_id}
    lines = [*_plan_lines(plan), f"Receipt: {short_path(receipt.path)}"]
    if receipt.recovery_snapshot_id:
        lines.append(f"What was running is saved as snapshot {receipt.recovery_snapshot_id}.")
    return Reply(payload, lines, failure)


def _chosen(library: "Library", selector: str, request: "SnapshotOptions") -> "Snapshot":
    from cly.restore.snapshots import shelf
    from cly.restore.snapshots.plan import is_named
    from cly.restore.snapshots.relocation import idle_roots

    snapshot = shelf.select(shelf.read_shelf(library), selector)
    for name in filter(None, request.skip):
        if not any(is_named(record, [name]) for record in snapshot.sessions):
            warn(f"--skip {name} names no run or session of this snapshot.")
    for old in idle_roots(snapshot, request.mappings):
        warn(f"--map-dir {old} covers no directory of this snapshot.")
    return snapshot


def _nothing(plan: "Plan") -> ClyError | None:
    if plan.having("planned", "opened", "active"):
        return None
    return NothingSelected("The snapshot has nothing to open.", hint="See `cly snapshot list`.")


def _payload(plan: "Plan", dry_run: bool) -> dict[str, object]:
    from cly.restore.snapshots.receipts import launches

    return {
        "snapshot_id": plan.snapshot.snapshot_id,
        "dry_run": dry_run,
        "terminal": plan.terminal.name if plan.terminal else None,
        "sessions": launches(plan),
    }


def _plan_lines(plan: "Plan") -> Iterator[Line]:
    from cly.restore.snapshots.plan import label
    from cly.restore.snapshots.receipts import launches

    where = f", in {plan.terminal.name}" if plan.terminal else ""
    yield Styled(f"Snapshot {plan.snapshot.snapshot_id}{where}", "bold")
    for step, one in zip(plan.steps, launches(plan), strict=True):
        state = _WORDS.get(one.status, one.status)
        style = "red" if one.status in ("blocked", "failed") else "green" if one.command else "dim"
        yield [Styled(f"{state:<13}", style), f"{label(step.record)}  {short_path(one.directory)}"]
        if one.command:
            yield Styled(f"{'':13}{shlex.join(one.command)}", "dim")
        notes = [*one.warnings, *(p.error for p in one.problems if one.status == "skipped")]
        notes += ["Its history comes from the library."] * one.from_library
        yield from (Styled(f"{'':13}{note}", "yellow") for note in notes)
    if plan.terminal and plan.having("opened") and (advice := plan.terminal.advice()):
        yield advice


def _stop_lines(targets: "list[AgentToStop]") -> Iterator[Line]:
    yield Styled(f"{count(len(targets), 'running agent')} to stop", "bold")
    rows = [
        (one.agent, one.session_id or "-", short_path(one.directory), " ".join(map(str, one.pids)))
        for one in targets
    ]
    yield from table(("AGENT", "SESSION", "DIRECTORY", "PROCESSES"), rows) if rows else ()


def _warning(running: int) -> str:
    how = "ends at once" if os.name == "nt" else "stops"
    return (
        f"This {how} {count(running, 'running agent')}. cly cannot tell whether they are idle, "
        "answering or running a tool, so save any work first."
    )
