"""Carry out `verify` and `gc`."""

from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli import options
from cly.cli.output import Reply
from cly.cli.text import Line, count, labelled, size
from cly.store.errors import ClyError, UsageError

if TYPE_CHECKING:
    from cly.store.library import Library
    from cly.store.system.progress import Progress
    from cly.store.upkeep.findings import Repaired, Verdict

_SHOWN = 20


def verify(
    remote: Annotated[
        str | None, typer.Option(metavar="NAME", help="Also read and check all of this remote.")
    ] = None,
    repair: Annotated[
        bool, typer.Option("--repair", help="Mend from remotes and from the agents' stores.")
    ] = False,
    drop_damaged: Annotated[
        bool, typer.Option("--drop-damaged", help="With --repair, give up what is nowhere else.")
    ] = False,
) -> Reply:
    """Check every object, the tree and the caches, and name the sessions that damage touches.

    \b
    cly verify
    cly verify --remote nas --repair
    """
    import msgspec

    from cly.cli.interaction import progress_bar
    from cly.store.library import Library
    from cly.store.sync.configure import choose_remotes

    if drop_damaged and not repair:
        raise UsageError("--drop-damaged needs --repair.")
    choose_remotes(remote, required=False)
    with Library.open() as library, progress_bar("Verifying") as progress:
        local = _check_library(library, remote, progress, repair=repair, drop=drop_damaged)
        may_mend = repair and not local.after.problems
        far = _check_remote(library, remote, progress, repair=may_mend) if remote else None
    payload = _payload(local) | {"remote": far and {"name": remote} | _payload(far)}
    text = chain(_text("The library", local), _text(f"The remote {remote}", far) if far else ())
    return Reply(msgspec.to_builtins(payload), text, _failure(local, far, remote, repair))


def gc(
    remote: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of the remotes, only this one.")
    ] = None,
    local: Annotated[bool, typer.Option("--local", help="Leave the remotes alone.")] = False,
    upgrade: Annotated[
        bool,
        typer.Option("--upgrade", help="Raise the remotes' format. Every device needs this cly."),
    ] = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Merge and recompress packs, here and on the remotes. Other commands may run meanwhile.

    \b
    cly gc
    cly gc --local
    cly gc --upgrade
    """
    from contextlib import nullcontext

    import msgspec

    from cly.cli.exchanges import describe_exchanges, first_failure
    from cly.cli.interaction import progress_bar
    from cly.ingest.pipeline.scrubbing import RuleScrubber
    from cly.store.library import Library
    from cly.store.sync import run
    from cly.store.sync.configure import choose_remotes
    from cly.store.sync.exchange import Options
    from cly.store.sync.plan import Tidying
    from cly.store.upkeep.compact import compact

    if local and (remote or upgrade):
        raise UsageError(f"--local and {'--remote' if remote else '--upgrade'} exclude each other.")
    remotes = {} if local else choose_remotes(remote, required=False)
    with Library.open() as library, progress_bar("Compacting") as progress:
        is_idle = dry_run or not (remotes or library.git_folder.exists())
        with nullcontext() if is_idle else run.sync_lock(library):
            if not is_idle:
                run.finish_earlier_work(library)
            done = compact(library, progress, dry_run=dry_run)
            how = Options(
                scrubber=RuleScrubber(),
                tidying=Tidying.COMPACTION,
                upgrade=upgrade,
                dry_run=dry_run,
                progress=progress,
            )
            reports = run.exchange_all(library, remotes, how)
    before = f"{count(done.packs_before, 'pack')} ({size(done.bytes_before)})"
    after = "would become " + count(done.packs_after, "pack")
    if not dry_run:
        after = f"became {count(done.packs_after, 'pack')} ({size(done.bytes_after)})"
    return Reply(
        {"dry_run": dry_run, **msgspec.structs.asdict(done), "remotes": reports},
        chain([f"{before} {after}."], describe_exchanges(reports, dry_run=dry_run)),
        first_failure(reports),
    )


def _check_library(
    library: "Library", remote: str | None, progress: "Progress", *, repair: bool, drop: bool
) -> "Repaired":
    from cly.store.upkeep.findings import Repaired
    from cly.store.upkeep.verify import recover_losses, verify

    verdict = verify(library, progress)
    if not (repair and verdict.problems):
        return Repaired(verdict, verdict)
    from cly.ingest.agents.registry import agents
    from cly.ingest.capture import Request, capture
    from cly.ingest.pipeline.scrubbing import RuleScrubber
    from cly.store.sync.configure import choose_remotes
    from cly.store.sync.run import sync_lock
    from cly.store.upkeep.repair import Repair

    def recapture(fresh: "Library", names: list[str]) -> None:
        capture(fresh, Request(agents=tuple(name for name in names if name in agents())))

    with sync_lock(library):
        remotes = choose_remotes(remote, required=False)
        done = Repair(library, progress).run(remotes, recapture, drop=drop)
        if done.after.problems:
            return done
        actions = done.actions + recover_losses(library, RuleScrubber(), progress)
    return Repaired(verdict, verify(library, progress), actions, done.warnings)


def _check_remote(
    library: "Library", name: str, progress: "Progress", *, repair: bool
) -> "Repaired":
    from cly.ingest.pipeline.scrubbing import RuleScrubber
    from cly.store.sync.exchange import Options
    from cly.store.upkeep.audit import check_remote

    how = Options(scrubber=RuleScrubber(), progress=progress)
    return check_remote(library, name, how, repair=repair)


def _payload(result: "Repaired") -> dict[str, object]:
    after = result.after
    return {
        "objects": after.objects,
        "commits": after.commits,
        "sessions": after.sessions,
        "problems": after.problems,
        "damaged_sessions": after.damaged_sessions,
        "repaired": [each for each in result.before.problems if each not in after.problems],
        "actions": result.actions,
        "warnings": result.warnings,
    }


def _text(what: str, result: "Repaired") -> Iterator[Line]:
    after = result.after
    if result.actions:
        yield from _problems(result.before, "found", "yellow")
        yield from result.actions
    for warning in result.warnings:
        yield labelled("warning", "yellow", warning.error)
    yield from _problems(after, "damage", "red")
    counts = (count(after.objects, "object"), count(after.commits, "commit"))
    state = "is damaged" if after.problems else "is sound"
    yield f"{what} {state}: {', '.join(counts)}, {count(after.sessions, 'session')}."


def _problems(verdict: "Verdict", label: str, style: str) -> Iterator[Line]:
    for finding in verdict.problems[:_SHOWN]:
        yield labelled(label, style, finding.detail)
    if len(verdict.problems) > _SHOWN:
        yield f"…and {len(verdict.problems) - _SHOWN} more; --json has them all."
    if names := verdict.damaged_sessions:
        yield from ["Sessions touched:", *(f"  {name}" for name in names)]


def _failure(
    local: "Repaired", far: "Repaired | None", remote: str | None, repair: bool
) -> ClyError | None:
    if local.after.problems:
        hint = "Run `cly verify --repair`."
        if repair:
            hint = "Add a remote that has what is missing, or give it up with --drop-damaged."
        message = f"The library has {count(len(local.after.problems), 'problem')}."
        return ClyError(message, hint=hint, code="library-damaged")
    if far and far.after.problems:
        hint = f"Run `cly verify --remote {remote} --repair`"
        hint += " on a device that has what is missing." if repair else "."
        message = f"The remote {remote} has {count(len(far.after.problems), 'problem')}."
        return ClyError(message, hint=hint, code="remote-damaged")
    return None
