"""Carry out `cly brief`."""

import math
import os
from collections.abc import Sequence
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.output import Reply, warn
from cly.cli.refresh import indexed, refresh
from cly.cli.sessions import describe
from cly.cli.text import Line, Styled, short_path
from cly.restore.brief.changed_files import changed_files, edited_by
from cly.restore.brief.choosing import checkout_top, choose, project_sessions
from cly.restore.brief.consent import briefed_agents
from cly.restore.brief.wording import brief_text
from cly.store.errors import ClyError, UsageError
from cly.store.library import Library


def brief(
    directory: Annotated[
        str, typer.Option("--dir", "--project", metavar="PATH", help="A folder of the project.")
    ] = ".",
    install: Annotated[
        bool, typer.Option("--install", help="Give it to agents whenever a session starts.")
    ] = False,
    remove: Annotated[bool, typer.Option("--remove", help="Stop giving it to agents.")] = False,
    agent: options.Agents = None,
    dry_run: options.DryRun = False,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Sum up this project's earlier conversations in at most 2 KB, for an agent to start with.

    \b
    cly brief
    cly brief --install --dry-run
    cly brief --remove
    """
    if install and remove:
        raise UsageError("--install and --remove contradict each other.", hint="Pass one.")
    if install:
        return _install(agent or (), dry_run, no_refresh)
    if remove:
        return _remove(agent or (), dry_run)
    if agent or dry_run:
        raise UsageError("--agent and --dry-run go with --install or --remove.", hint="Add one.")
    if not os.path.isdir(os.path.expanduser(directory)):
        raise UsageError(f"--dir: {directory} is no folder.", hint="Name a folder of the project.")
    with Library.open() as library:
        refresh(library, skip=no_refresh)
        entries = project_sessions(library.catalog, directory, None)
        files = changed_files(top) if entries and (top := checkout_top(directory)) else []
        edited = edited_by(library, entries, files, math.inf) if files else {}
        items = choose(library.catalog, entries, edited)
    text = brief_text(items)
    sessions = [describe(item.entry) | {"changed_files": item.files} for item in items]
    payload = {"brief": text, "sessions": sessions, "given_to": briefed_agents()}
    return Reply(payload, text.splitlines() or ["This project has no earlier conversations."])


def _install(agents: Sequence[str], dry_run: bool, no_refresh: bool) -> Reply:
    from cly.restore.hooks.agent_settings import settings_of
    from cly.restore.hooks.briefing import install_brief

    changes = install_brief(agents, dry_run=dry_run)
    if not changes:
        hint = "Install one, or name it with --agent."
        raise ClyError("No agent that has hooks was found.", hint=hint, code="no-agents")
    done = [change for change in changes if not change.problem]
    text: list[Line] = []
    for change in done:
        name, verb = change.file.agent, "would get" if dry_run else "gets"
        text.append(f"{name} {verb} the brief, through {short_path(change.file.path)}")
        if change.action != "unchanged" and (advice := settings_of(name).trust_advice):
            text.append(Styled(f"  {advice}", "yellow"))
    if done:
        text.append("It quotes conversations with any agent, and goes to this agent's provider.")
    if done and not dry_run:
        with Library.open() as library:
            refresh(library, skip=no_refresh)
            with indexed(library):  # The hook has no time to find out who edited what.
                pass
    problems = [change.problem for change in changes if change.problem]
    for problem in problems[1:]:
        warn(problem.message)
    names = list(dict.fromkeys(change.file.agent for change in done))
    return Reply({"dry_run": dry_run, "installed": names}, text, next(iter(problems), None))


def _remove(agents: Sequence[str], dry_run: bool) -> Reply:
    from cly.restore.hooks.briefing import remove_brief

    removed = remove_brief(agents, dry_run=dry_run)
    verb = "would no longer get" if dry_run else "no longer gets"
    text = [f"{agent} {verb} the brief." for agent in removed]
    return Reply({"dry_run": dry_run, "removed": removed}, text or ["No agent gets the brief."])
