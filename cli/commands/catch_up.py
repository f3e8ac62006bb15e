"""Carry out `cly document catch-up`."""

import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import nullcontext
from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli import options
from cly.cli.argument_checks import no_effect
from cly.cli.capturing import incomplete
from cly.cli.interaction import progress_bar
from cly.cli.output import Reply, tell, warn
from cly.cli.text import Line, count, size, table
from cly.ingest import capture
from cly.ingest.agents.catalog import agents_that_can
from cly.publish.pending import pending
from cly.publish.review.packet import write_packet
from cly.store.errors import ClyError, UsageError
from cly.store.filters import Filter
from cly.store.library import Library

if TYPE_CHECKING:
    from cly.publish.review.catch_up import CatchUpOptions, Work
    from cly.publish.review.model import Model


def catch_up(
    agent: Annotated[
        list[str] | None,
        typer.Option(
            "--agent", "--engine", metavar="NAME", help="Capture only this agent first. Repeatable."
        ),
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="Have this profile's agent review.")
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The agent's model.")] = None,
    filing_plan: Annotated[
        bool, typer.Option("--filing-plan", help="Ask for a plan for `cly document file`.")
    ] = False,
    batch_bytes: Annotated[
        int, typer.Option(metavar="N", help="The most input for one call.")
    ] = 500_000,
    timeout: Annotated[
        float,
        typer.Option(
            min=0.1, metavar="SECONDS", callback=options.a_number, help="The time for one call."
        ),
    ] = 1800,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Ask again; use no earlier batch's result.")
    ] = False,
    since: options.Since = None,
    tag: options.Tags = None,
    directory: options.Directory = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the calls and their bytes; send nothing.")
    ] = False,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """List the conversations that wait for a review, or have one model review them.

    With --profile, their prose is sent to that agent's provider.

    \b
    cly document catch-up
    cly document catch-up --profile claude --since 1w --dry-run
    cly document catch-up --profile codex --filing-plan
    """
    if not profile and (model or filing_plan or fresh):
        hint = f"Add --profile {' or --profile '.join(agents_that_can('review'))}."
        raise UsageError("--model, --filing-plan and --fresh need a model to ask.", hint=hint)
    which = options.session_filter(None, None, directory, since, tag)
    reviewer = _model(profile, model, timeout) if profile else None
    if not reviewer:
        no_effect("--batch-bytes", "--timeout", where="without --profile")
    if no_refresh:
        no_effect("--agent", where="with --no-refresh: it limits the capture only")
    elif agent and reviewer:
        warn("--agent limits the capture only: what is pending of every agent is sent.")
    with Library.open() as library:
        failure = None if no_refresh else _capture(library, agent)
        if reviewer:
            from cly.publish.review.catch_up import CatchUpOptions

            request = CatchUpOptions(which=which, batch_bytes=batch_bytes, fresh=fresh)
            reply = _review(library, reviewer, request, filing=filing_plan, dry_run=dry_run)
        else:
            reply = _packet(library, which, dry_run=dry_run)
    return reply._replace(failure=failure)


def _capture(library: Library, agents: list[str] | None) -> ClyError | None:
    """Capture first, and return any failure.

    A store that cannot be read fails the command, but only after the rest was dealt with.
    """
    with progress_bar("Capturing") as progress:
        request = capture.Request(agents=tuple(agents or ()))
        return incomplete(capture.capture(library, request, progress))


def _packet(library: Library, which: Filter, *, dry_run: bool) -> Reply:
    entries = pending(library, "review", which)
    path = None if dry_run else write_packet(library, entries)
    text = [f"Pending: {count(len(entries), 'conversation')}.", *([str(path)] if path else [])]
    return Reply({"dry_run": dry_run, "pending": len(entries), "packet": path}, text)


def _model(name: str, model: str | None, seconds: float) -> "Model":
    from cly.ingest.agents.reviewer import Flag, Profile, reviewer_for
    from cly.publish.review.model import Model
    from cly.restore.agents.profiles import require_profile
    from cly.restore.launch.launcher import find_executable

    profile = require_profile(name)
    reviewer_for(profile.kind)
    env = profile.environment(os.environ)
    executable = find_executable(os.environ.get("CLY_BIN") or profile.expand(profile.bin, env), env)
    parsed = profile.client.flags.parse(profile.flags).options
    flags = [Flag(option.name, option.values) for option in parsed]
    store = profile.client.store(env)
    return Model(Profile(profile.kind, executable, flags, env, store), model, seconds)


def _review(
    library: Library, model: "Model", request: "CatchUpOptions", *, filing: bool, dry_run: bool
) -> Reply:
    from cly.publish.notes.plan import read_plan
    from cly.publish.review.catch_up import CatchUp, only_catch_up
    from cly.publish.review.tasks import PlanTask, ReportTask

    run = CatchUp(library, PlanTask() if filing else ReportTask(), model, request)
    with nullcontext() if dry_run else only_catch_up():
        work = run.decide()
        payload = {
            "dry_run": dry_run,
            "sessions": len(work.entries),
            "batches": work.calls,
            "reused_batches": len(work.finished),
            "calls": len(work.calls) + work.reconciles,
            "bytes": sum(call.bytes for call in work.calls),
            "dropped_flags": model.dropped_flags,
        }
        if dry_run:
            return Reply(payload | {"outcome": "dry-run"}, _forecast(work, model))
        if work.calls and sys.stderr.isatty():
            tell(f"Sending {_amount(work, model)}.")
        with progress_bar(f"Asking {model.name}") as progress:
            path = run.carry_out(work, progress)
    if not path:
        return Reply(payload | {"outcome": "nothing-pending"}, ["Nothing is pending."])
    sessions = count(len(work.entries), "conversation")
    if not filing:
        text = [f"Reviewed {sessions}. The report:", str(path)]
        return Reply(payload | {"outcome": "reviewed", "report": path}, text)
    notes = read_plan(str(path)).notes
    text = [f"The plan proposes {count(len(notes), 'note')} from {sessions}:", str(path)]
    if notes:
        text.append(f"Read it, then run: cly document file {shlex.quote(str(path))} --to VAULT")
    outcome = "proposed" if notes else "no-findings"
    return Reply(payload | {"outcome": outcome, "plan": path, "notes": len(notes)}, text)


def _amount(work: "Work", model: "Model") -> str:
    calls = count(len(work.calls) + work.reconciles, "call")
    total = size(sum(call.bytes for call in work.calls))
    sessions = count(len(work.entries), "conversation")
    return f"{total} of {sessions} to {model.name}, in {calls}"


def _forecast(work: "Work", model: "Model") -> Iterator[Line]:
    yield f"Would send {_amount(work, model)}."
    rows = [[str(n), str(c.sessions), f"{c.bytes:,}"] for n, c in enumerate(work.calls, 1)]
    rows += [[str(len(rows) + 1), "all", "the batches' results"]] * work.reconciles
    if rows:
        yield from table(["call", "sessions", "bytes"], rows)
    if work.finished:
        yield f"Finished before, and not sent again: {count(len(work.finished), 'batch result')}."
    if model.dropped_flags:
        yield f"Left out of the profile's flags: {' '.join(model.dropped_flags)}"
