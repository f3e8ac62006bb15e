"""Carry out `cly handoff`, which continues a conversation in another agent."""

from typing import Annotated

import msgspec
import typer

from cly.cli import options
from cly.cli.interaction import is_interactive
from cly.cli.output import Reply, tell, wants_json
from cly.cli.text import Line, count, labelled, short_path
from cly.store.errors import UsageError


def handoff(
    name: options.SessionName,
    to: Annotated[str, typer.Option(metavar="AGENT", help="The agent that takes over.")],
    into: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="Where it runs. Default: the session's directory."),
    ] = None,
    budget: Annotated[
        int, typer.Option(metavar="CHARACTERS", help="A longer conversation is shortened.")
    ] = 200_000,
    start: Annotated[
        bool | None,
        typer.Option(
            help="Start the agent here, or print the command. Default: start on a terminal."
        ),
    ] = None,
    no_refresh: options.NoRefresh = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Continue a conversation in a different agent, from its prose.

    \b
    cly handoff 71e9 --to codex
    cly handoff 71e9 --to gemini --budget 50000 --no-start
    """
    from cly.cli.refresh import refresh
    from cly.cli.starting import warn
    from cly.ingest.agents.catalog import canonical_agent
    from cly.restore.reopen.opener import run_here
    from cly.restore.reopen.plan import plan_reopening
    from cly.restore.transplant.commands import start_line
    from cly.restore.transplant.handoff import hand_off
    from cly.store.shares.libraries import Libraries

    if start and wants_json():
        raise UsageError("--start gives the terminal to the agent, so it cannot go with --json.")
    starts = not dry_run and (is_interactive() if start is None else start)
    agent = canonical_agent(to)
    with Libraries.open() as libraries:
        refresh(libraries.mine, skip=no_refresh)
        entry = libraries.find(name)
        library = libraries.of(entry)
        done = hand_off(library, entry, agent, into=into, budget=budget, dry_run=dry_run)
    command = start_line(agent, done.arguments, done.directory, done.store)
    kind = f"session {agent}:{done.session_id}" if done.session_id else short_path(done.path)
    text: list[Line] = [
        f"{'Would write' if dry_run else 'Wrote'} {count(done.messages, 'message')} to {kind}."
    ]
    text += [labelled("warning", "yellow", each) for each in done.warnings]
    if done.shortened:
        text.append(
            f"It is shortened to fit --budget; the whole text is in {short_path(done.whole_text)}."
        )
    if done.prompt_to_paste:
        text += [f"{agent} takes no first prompt. Paste this into it:", done.prompt_to_paste]
    if not starts:
        payload = msgspec.structs.asdict(done) | {"resume_command": command, "dry_run": dry_run}
        return Reply(payload, [*text, command])
    tell(*text, command)
    reopening = plan_reopening(
        agent, done.session_id, done.arguments, done.directory, store=done.store
    )
    return Reply(exit_status=run_here(reopening, warn), silent=True)
