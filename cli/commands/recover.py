"""Carry out `cly ps`, `cly recover`, `cly forget` and `cly prune`."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli import options
from cly.cli.app import explain
from cly.cli.argument_checks import no_effect
from cly.cli.interaction import is_interactive
from cly.cli.output import Reply, tell
from cly.cli.text import Line, Styled, count, one_line
from cly.store.errors import ClyError, NothingSelected, UsageError

if TYPE_CHECKING:
    from cly.restore.recovery.opening import Attempt
    from cly.restore.recovery.plan import Recovery
    from cly.restore.recovery.selection import Offer
    from cly.restore.recovery.states import Conversation

Names = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ID]...", help="Any unique start of a session's id, or AGENT:ID."),
]
KeepBypass = Annotated[
    bool, typer.Option("--keep-bypass", help="Replay flags that switch permission checks off.")
]
_RESULTS = {"opened": "Opened", "planned": "Would open", "already-open": "Already open:"}


def ps(
    everything: Annotated[bool, typer.Option("--all", help="Closed sessions too.")] = False,
) -> Reply:
    """Show which sessions are live, and which have died.

    \b
    cly ps
    cly ps --all --json
    """
    from cly.cli.recovery_rows import describe, listing
    from cly.restore.recovery.plan import plan_recoveries
    from cly.restore.recovery.survey import survey

    found = survey()
    shown = [each for each in found if everything or each.status != "closed"]
    recoveries = plan_recoveries(sorted(shown, key=lambda each: each.status != "live"))
    nothing = "Nothing is running, and nothing has died."
    if not found:
        nothing = "No session is registered. `cly install` makes the agents register theirs."
    text = listing(recoveries, found) if recoveries else [nothing]
    return Reply({"sessions": [*map(describe, recoveries)]}, text)


def recover(
    names: Names = None,
    everything: Annotated[bool, typer.Option("--all", help="Every dead session.")] = False,
    older: Annotated[bool, typer.Option("--older", help="Deaths before 14 days ago too.")] = False,
    terminal: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as tmux, kitty, iterm or wt.")
    ] = None,
    tmux: Annotated[bool, typer.Option("--tmux", help="The same as --terminal tmux.")] = False,
    fork: Annotated[
        bool, typer.Option("--fork", help="Open copies of the live sessions, as a rehearsal.")
    ] = False,
    keep_bypass: KeepBypass = False,
    dry_run: options.DryRun = False,
    at_login: Annotated[bool, typer.Option("--at-login", hidden=True)] = False,
    hold: Annotated[bool, typer.Option("--hold", hidden=True)] = False,
) -> Reply:
    """Bring back the sessions that died, each in its own window, directory and flags.

    \b
    cly recover                 a picker, with the latest wave selected
    cly recover --all --tmux
    cly recover 71e9 --dry-run
    """
    from cly.restore.recovery.opening import dry_run_recoveries, open_recoveries
    from cly.restore.recovery.selection import offer
    from cly.restore.recovery.survey import survey
    from cly.restore.terminals.registry import choose_terminal

    if tmux and terminal not in (None, "tmux"):
        raise UsageError("--tmux and --terminal name different terminals.", hint="Give one.")
    terminal = "tmux" if tmux else terminal
    if at_login:
        from cly.restore.recovery.login import open_picker

        return Reply({"picker_opened": not dry_run and open_picker(terminal)})
    if names or fork:
        no_effect("--all", "--older", where="with --fork or with named sessions")
    adapter = choose_terminal(terminal) if terminal else None
    found = survey(record=not dry_run)
    offered = offer(
        found, names or (), older=older, fork=fork, keep_bypass=keep_bypass, record=not dry_run
    )
    if not offered.recoveries:
        return Reply({"sessions": []}, failure=_nothing(offered, fork))
    chosen = [each for each in offered.recoveries if everything or _is_selected(each, offered)]
    if dry_run:
        return _report(dry_run_recoveries(chosen, fork=fork), terminal, dry_run=True)
    must_ask = not (names or everything or fork)
    if must_ask and not (is_interactive() and sys.stdout.isatty()):
        return _unasked(offered, found)
    adapter = adapter or choose_terminal()
    chosen = _pick(offered, found) if must_ask else chosen
    attempts = open_recoveries(chosen, adapter, fork=fork, keep_bypass=keep_bypass)
    reply = _report(attempts, adapter.name, advice=adapter.advice())
    if hold and reply.failure and is_interactive():  # The window would close with the message.
        tell(reply.failure.message, "Press Enter to close this window.")
        sys.stdin.readline()
    return reply


def forget(
    names: Names = None,
    forks: Annotated[bool, typer.Option("--forks", help="Every fork that has died.")] = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Count dead sessions as closed on purpose. They stay in the library.

    \b
    cly forget 71e9 03fa
    cly forget --forks
    """
    from cly.restore.recovery import upkeep
    from cly.restore.recovery.survey import survey

    if not (names or forks):
        raise UsageError("Name a session, or give --forks.", hint="`cly ps` shows the ids.")
    chosen = upkeep.plan_forget(survey(record=not dry_run), names or (), forks=forks)
    if not dry_run:
        upkeep.forget(chosen)
    sessions = [{"agent": each.run.agent, "session_id": each.session_id} for each in chosen]
    text = f"{'Would forget' if dry_run else 'Forgot'} {count(len(chosen), 'session')}."
    return Reply({"dry_run": dry_run, "sessions": sessions}, [text])


def prune(
    days: Annotated[
        float,
        typer.Option(min=0, metavar="N", callback=options.a_number, help="Keep the last N days."),
    ] = 30,
    dry_run: options.DryRun = False,
) -> Reply:
    """Drop old closed and unresumable sessions from the run registry, not from the library.

    \b
    cly prune --days 7
    """
    from cly.restore.recovery import upkeep

    pruned = upkeep.prune(days, dry_run=dry_run)
    dropped = f"{count(pruned.sessions, 'session')} and {count(pruned.events, 'event')}"
    payload = {"dropped_sessions": pruned.sessions, "dropped_events": pruned.events}
    payload |= {"kept_events": pruned.kept, "dry_run": dry_run}
    return Reply(payload, [f"{'Would drop' if dry_run else 'Dropped'} {dropped}."])


def _is_selected(recovery: "Recovery", offered: "Offer") -> bool:
    return recovery.conversation.key in offered.selected


def _nothing(offered: "Offer", fork: bool) -> ClyError:
    hint = f"--older shows {count(offered.hidden, 'older session')}." if offered.hidden else ""
    message = "No live session can be forked." if fork else "There is nothing to recover."
    return NothingSelected(message, hint=hint, code="nothing-to-recover")


def _unasked(offered: "Offer", found: Sequence["Conversation"]) -> Reply:
    from cly.cli.recovery_rows import describe, listing

    sessions = [describe(c) | {"selected": _is_selected(c, offered)} for c in offered.recoveries]
    hint = "Name the sessions, or give --all."
    failure = NothingSelected("Nothing was opened: the picker needs a terminal.", hint=hint)
    return Reply({"sessions": sessions}, listing(offered.recoveries, found), failure)


def _pick(offered: "Offer", found: Sequence["Conversation"]) -> list["Recovery"]:
    from cly.cli.choices import Choices, Row
    from cly.cli.picker import Picker
    from cly.cli.recovery_rows import cells, short_ids

    recoveries, ids = offered.recoveries, short_ids(offered.recoveries, found)
    rows = [
        Row(
            " ".join([*each.conversation.key, each.title, each.conversation.run.directory]),
            partial(cells, each, ids[each.conversation.key]),
        )
        for each in recoveries
    ]
    marked = [
        n for n, each in enumerate(recoveries) if _is_selected(each, offered) and each.reopening
    ]
    widest = max(len(ids[each.conversation.key]) for each in recoveries)
    picked = Picker(
        Choices(rows, marked),
        widths=(widest, 8, 11, 4, 0, 0),
        action="open",
        preview=lambda index: list(_preview(recoveries[index])),
    ).run()
    if not picked:
        raise NothingSelected("Nothing was selected.")
    return [recoveries[index] for index in picked]


def _preview(recovery: "Recovery") -> Iterator[Line]:
    from cly.cli.recovery_rows import command_lines, last_words
    from cly.ingest.redaction import Redactor
    from cly.restore.recovery.preview import read_preview

    yield from command_lines(recovery.reopening)
    yield Styled(f"  {recovery.note}", "yellow")
    if isinstance(recovery.history, str):
        seen = read_preview(*recovery.conversation.key, recovery.history, Redactor.configured())
        yield from last_words(seen.last_words)


def _report(
    attempts: Sequence["Attempt"], terminal: str | None, *, advice: str = "", dry_run: bool = False
) -> Reply:
    from cly.cli.recovery_rows import command_lines, describe

    text: list[Line] = []
    sessions, problems = [], []
    for attempt in attempts:
        recovery = attempt.recovery
        problem = explain(attempt.problem) if attempt.problem else None
        name = f"{':'.join(recovery.conversation.key)} {one_line(recovery.title, 50)}".strip()
        outcome = {"result": attempt.result, "code": problem and problem.code}
        sessions.append(describe(recovery) | outcome | {"error": problem and problem.message})
        if problem:
            problems.append(ClyError(f"{name}: {problem.message}", hint=problem.hint))
        else:
            text.append(f"{_RESULTS[attempt.result]} {name}")
            text += [] if attempt.result == "already-open" else command_lines(recovery.reopening)
    results = {attempt.result for attempt in attempts}
    text += [advice] if advice and "opened" in results else []
    failure = None
    if problems:
        message = "\n".join(problem.message for problem in problems)
        failure = ClyError(message, hint=problems[0].hint, code="recovery-incomplete")
    elif results == {"already-open"}:
        failure = NothingSelected("There is nothing to recover.", code="nothing-to-recover")
    return Reply({"dry_run": dry_run, "terminal": terminal, "sessions": sessions}, text, failure)
