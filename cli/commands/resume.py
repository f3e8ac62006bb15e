"""Carry out `cly resume`."""

from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli import options
from cly.cli.commands.recover import KeepBypass
from cly.cli.output import Reply, tell, wants_json
from cly.cli.text import Line
from cly.store.errors import SessionNotFound

if TYPE_CHECKING:
    from cly.restore.transplant.restoring import Outcome
    from cly.store.library import Library


def resume(
    name: options.SessionName,
    directory: Annotated[
        str | None, typer.Option("--dir", metavar="PATH", help="Continue in this directory.")
    ] = None,
    fork: Annotated[
        bool, typer.Option("--fork", help="Continue in a copy, under a new id.")
    ] = False,
    keep_bypass: KeepBypass = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Continue a session in this terminal, with its flags, even if the agent has deleted it.

    A teammate's session becomes a copy of your own.
    With --json the history is put back and the command is printed, not started.

    \b
    cly resume 71e9
    cly resume codex:01a2ac83 --dry-run
    """
    from cly.cli.recovery_rows import command_lines
    from cly.cli.refresh import refresh
    from cly.cli.starting import warn
    from cly.restore.recovery.resuming import Resumption, plan_resumption
    from cly.restore.recovery.survey import survey
    from cly.restore.reopen.opener import put_history_back, run_here
    from cly.store.library import Library
    from cly.store.projects.clones import remember_choice

    found = survey(record=not dry_run)
    with Library.open() as library:

        def planned() -> Resumption:
            return plan_resumption(
                library, found, name, directory=directory, fork=fork, keep_bypass=keep_bypass
            )

        # Another directory gets its copy from the archive, which must not be behind.
        refresh(library, skip=dry_run or not directory)
        try:
            plan = planned()
        except SessionNotFound:
            refresh(library, skip=dry_run)
            try:
                plan = planned()
            except SessionNotFound:
                copy = _own_copy(library, name, directory, dry_run)
                if dry_run:
                    return _would_copy(copy)
                name, directory, fork = f"{copy.agent}:{copy.session_id}", None, False
                refresh(library)
                plan = planned()
        if plan.is_relocated and not dry_run:
            refresh(library)
            plan = planned()
        if directory and plan.entry and not dry_run:
            remember_choice(plan.entry.session, plan.reopening.directory)
        for warning in plan.warnings:
            warn(warning)
        is_archived_only, redacted = not isinstance(plan.history, str), plan.redacted_values
        if not (dry_run or isinstance(plan.history, str)):
            put_history_back(library, plan.reopening, plan.history)
            plan = planned()  # The history may hold a bypass.
    reopening = plan.reopening
    if not (dry_run or wants_json()):
        if is_archived_only:
            tell("Put the history back from the library.")
        return Reply(exit_status=run_here(reopening, warn), silent=True)
    text: list[Line] = [f"Would {'put the history back, and ' * is_archived_only}run:"]
    session = {
        "agent": reopening.agent,
        "session_id": plan.session_id,
        "directory": reopening.directory,
        "store": reopening.store,
        "command": reopening.command,
        "dropped_flags": plan.dropped,
        "from_library": is_archived_only,
        "redacted_values": redacted,
    }
    return Reply({"dry_run": dry_run, "session": session}, [*text, *command_lines(reopening)])


def _own_copy(library: "Library", name: str, directory: str | None, dry_run: bool) -> "Outcome":
    """Write a teammate's session into its agent's store under a new id."""
    from cly.cli.starting import warn
    from cly.restore.transplant.delivery import RestoreRequest, deliver
    from cly.store.shares.libraries import Libraries

    with Libraries(library) as libraries:
        entry = libraries.find(name)
    done = deliver(RestoreRequest(entry.name, into=directory, new_id=True, dry_run=dry_run))
    if done.failure:
        raise done.failure
    for warning in done.outcomes[0].warnings:
        warn(warning)
    if not (dry_run or wants_json()):
        tell(f"Made your own copy of {entry.name}: {done.outcomes[0].session_id}")
    return done.outcomes[0]


def _would_copy(copy: "Outcome") -> Reply:
    session = {"agent": copy.agent, "directory": copy.directory, "store": copy.store}
    text = f"Would make a copy of your own in {copy.directory}, and resume that."
    return Reply({"dry_run": True, "session": session | {"session_id": None}}, [text])
