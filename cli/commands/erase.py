"""Carry out `erase` and `redact`, the only commands that remove anything from the library."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli import options
from cly.cli.argument_checks import no_effect
from cly.cli.exchanges import describe_all, first_failure
from cly.cli.output import Reply, tell
from cly.cli.text import Line, count, local_time, one_line, table
from cly.ingest.pipeline.scrubbing import RuleScrubber
from cly.store.errors import ClyError, UsageError

if TYPE_CHECKING:
    from cly.store.erasure.erase import ErasePlan
    from cly.store.erasure.redact import RedactPlan
    from cly.store.erasure.traces import Trace
    from cly.store.library import Library
    from cly.store.shares.report import ShareReport
    from cly.store.sync.report import SyncReport

_TRACES = {
    "source": "the agent's own copy",
    "fork": "another session repeats it",
    "recalled": "another session recalled it",
    "notes": "notes",
    "original": "a file of the original cly",
    "bundles": "copies",
    "held": "a held copy",
}


def erase(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="ID...", help="Any unique start of an id.")
    ] = None,
    held: Annotated[
        bool, typer.Option("--held", help="Confirm every erasure that another device made.")
    ] = False,
    undo: Annotated[
        bool, typer.Option("--undo", help="Bring back a session that another device erased.")
    ] = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Remove sessions for good: from all history, the caches, the remotes and the shares.

    \b
    cly erase 71e9 --dry-run
    cly erase 71e9 claude:03ab --yes
    cly erase --undo 71e9
    """
    from cly.cli.interaction import confirm, is_interactive
    from cly.store.erasure import erase as erasure
    from cly.store.library import Library
    from cly.store.shares.settings import configured_shares
    from cly.store.sync.configure import choose_remotes
    from cly.store.sync.run import sync_lock

    if bool(names) == held or (held and undo):
        raise UsageError("Name the sessions, or pass --held alone.", hint="See `cly erase --help`.")
    with Library.open() as library:
        if not names:
            return _drop_held(library, yes, dry_run)
        if undo:
            return _undo(library, names, dry_run)
        plan, remotes = erasure.plan_erasure(library, names), choose_remotes(None, required=False)
        payload = {"dry_run": dry_run, "sessions": plan.sessions, "unreachable": plan.unreachable}
        shares = configured_shares()
        reach = ", ".join(["this library", *remotes, *shares])
        what = count(len(plan.sessions), "session")
        if dry_run:
            text = [
                f"Would erase {what} from {reach}:",
                *_targets(plan),
                *_traces(plan.unreachable),
            ]
            payload["remotes"] = [{"remote": name} for name in remotes]
            return Reply(payload | {"shares": [{"share": name} for name in shares]}, text)
        if is_interactive() and not yes:
            tell(*_targets(plan))
        confirm(f"Erase {what} from {reach}, with all history?", word="erase", yes=yes)
        with sync_lock(library):
            erasure.erase(library, plan, RuleScrubber())
            reports, shared = _tell_remotes(library), _tell_shares(library)
    text = [f"Erased {what}.", *describe_all(reports, shared), *_traces(plan.unreachable)]
    payload |= {"remotes": reports, "shares": shared}
    return Reply(payload, text, _incomplete([*reports, *shared]))


def redact(
    rewrite: Annotated[
        bool, typer.Option("--rewrite", help="Rewrite all history. Without it, only look.")
    ] = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Apply today's redaction rules to all history, for a secret that was missed.

    \b
    cly redact
    cly redact --rewrite
    """
    import msgspec

    from cly.cli.interaction import confirm, is_interactive
    from cly.store.erasure import redact as redaction
    from cly.store.library import Library
    from cly.store.sync.run import sync_lock

    if not rewrite:
        no_effect("--yes", where="without --rewrite")
    scrubber, only_looks = RuleScrubber(), dry_run or not rewrite
    with Library.open() as library:
        plan = redaction.plan_redaction(library, scrubber)
        payload = {"dry_run": only_looks, **msgspec.structs.asdict(plan), "remotes": []}
        payload["shares"] = []
        what = f"{count(len(plan.sessions), 'session')} and {count(plan.reviews, 'review')}"
        is_due = bool(plan.sessions or plan.reviews)
        text: list[Line] = ["Today's rules find nothing more in the history."]
        if only_looks or not library.head():
            found = [
                f"Today's rules change {what}:",
                *_redacted(plan),
                "`cly redact --rewrite` does it.",
            ]
            return Reply(payload, found if is_due else text)
        if is_due:
            if is_interactive() and not yes:
                tell(*_redacted(plan))
            confirm(f"Rewrite the history of {what}, here and on remotes?", word="redact", yes=yes)
            text = [f"Redacted {what}. Replace the secret too: it may have been copied."]
        with sync_lock(library):
            redaction.redact(library, scrubber)
            reports, shared = _tell_remotes(library), _tell_shares(library)
    lines = chain(text, describe_all(reports, shared), _traces(plan.unreachable if is_due else ()))
    payload |= {"remotes": reports, "shares": shared}
    return Reply(payload, lines, _incomplete([*reports, *shared]))


def _tell_remotes(library: "Library") -> list["SyncReport"]:
    from cly.cli.interaction import progress_bar
    from cly.store.sync.configure import choose_remotes
    from cly.store.sync.exchange import Options
    from cly.store.sync.plan import Tidying
    from cly.store.sync.run import exchange_all

    with progress_bar("Syncing") as progress:
        how = Options(scrubber=RuleScrubber(), tidying=Tidying.ERASURE, progress=progress)
        return exchange_all(library, choose_remotes(None, required=False), how)


def _tell_shares(library: "Library") -> list["ShareReport"]:
    from cly.store.shares.settings import configured_shares

    if not (shares := configured_shares()):
        return []
    from cly.ingest.sharing.exchange import retract

    return retract(library, shares)


def _incomplete(reports: Sequence["SyncReport | ShareReport"]) -> ClyError | None:
    failure = first_failure(reports)
    return failure and ClyError(
        f"It is gone from this library, but may still be on a remote or share. {failure.message}",
        hint=f"{failure.hint} The next `cly sync` completes it.".strip(),
        code="erase-incomplete",
    )


def _drop_held(library: "Library", yes: bool, dry_run: bool) -> Reply:
    from cly.cli.interaction import confirm, is_interactive
    from cly.store.erasure.held import list_held, release
    from cly.store.sync.run import sync_lock

    held = list_held(library)
    payload = {"dry_run": dry_run, "sessions": held}
    rows = ([each.name, each.reason, local_time(each.until)] for each in held)
    listing = table(["session", "by another device", "held until"], rows)
    if dry_run or not held:
        return Reply(payload, listing if held else ["No session is held."])
    if is_interactive() and not yes:
        tell(*listing)
    confirm(f"Drop the held copies of {count(len(held), 'session')}?", word="erase", yes=yes)
    with sync_lock(library):
        for each in held:
            release(library, each)
    return Reply(payload, [f"Dropped the held copies of {count(len(held), 'session')}."])


def _undo(library: "Library", names: list[str], dry_run: bool) -> Reply:
    from cly.store.erasure.erase import find_held
    from cly.store.erasure.held import bring_back
    from cly.store.sync.run import sync_lock

    held = list(dict.fromkeys(find_held(library, name) for name in names))
    if not dry_run:
        with sync_lock(library):
            for each in held:
                bring_back(library, each, RuleScrubber())
    verb = "Would bring" if dry_run else "Brought"
    text = [f"{verb} back {each.name}." for each in held]
    return Reply({"dry_run": dry_run, "sessions": held}, [*text, "`cly sync` tells other devices."])


def _targets(plan: "ErasePlan") -> list[Line]:
    rows = (
        [t.name, t.status, str(t.sides), str(t.message_count), one_line(t.title, 50)]
        for t in plan.sessions
    )
    return table(["session", "status", "sides", "messages", "title"], rows)


def _redacted(plan: "RedactPlan") -> list[Line]:
    return [f"  {s.agent}:{s.session_id}  {one_line(s.title, 50)}" for s in plan.sessions]


def _traces(traces: Sequence["Trace"]) -> Iterator[Line]:
    if traces:
        yield "Out of cly's reach:"
    for trace in traces:
        yield f"  {_TRACES[trace.kind]}: {trace.where}"
