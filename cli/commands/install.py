"""`cly install` and `cly uninstall`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli import options
from cly.cli.output import Reply
from cly.cli.text import Line, Styled, count, short_path
from cly.ingest.agents.catalog import DEFAULT_AGENT
from cly.store.errors import ClyError, UsageError

if TYPE_CHECKING:
    from cly.restore.hooks.installation import SettingsEdit

_WORDS = {
    "added": ("added the hooks to", "would add the hooks to"),
    "updated": ("updated the hooks in", "would update the hooks in"),
    "removed": ("removed the hooks from", "would remove the hooks from"),
    "refused": ("left untouched", "would leave untouched"),
}


def install(
    agent: options.Agents = None,
    login: Annotated[
        bool,
        typer.Option("--login", "--launchd", help="At login, open the picker if sessions died."),
    ] = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Add start and end hooks to the agents' settings, so that crashed sessions can come back.

    \b
    cly install --dry-run
    cly install --login
    """
    from cly.ingest.background import service as background
    from cly.restore.hooks.agent_settings import settings_of
    from cly.restore.hooks.hook_files import hook_files_in_use
    from cly.restore.hooks.installation import carry_out, hook_command, plan_install
    from cly.restore.recovery.survey import survey

    hook_files = hook_files_in_use(agent or ())
    if not hook_files:
        hint = f"Install one, or name it: `cly install --agent {DEFAULT_AGENT}`."
        raise ClyError("No agent that has hooks was found.", hint=hint, code="no-agents")
    changes = [each if dry_run else carry_out(each) for each in plan_install(hook_files)]
    running = [each for each in survey(record=not dry_run) if each.status == "live"]
    service = background.enable_recovery(dry_run=dry_run) if login else None
    text: list[Line] = []
    for change in changes:
        text += _lines([change], dry_run, "already up to date:")
        if change.action in ("added", "updated"):
            command, agent_settings = (
                hook_command(change.file.agent),
                settings_of(change.file.agent),
            )
            text.append(Styled(f"  SessionStart, SessionEnd: {command}", "dim"))
            if not dry_run and (backup := _backup(change)):
                text.append(Styled(f"  backup: {short_path(backup)}", "dim"))
            text += (
                [Styled(f"  {agent_settings.trust_advice}", "yellow")]
                if agent_settings.trust_advice
                else []
            )
    verb = "Would register" if dry_run else "Registered"
    text.append(f"{verb} {count(len(running), 'running session')}.")
    if service:
        text.append(f"{'Would write' if dry_run else 'Login service:'} {short_path(service.path)}")
    hooks = [_describe(each) | {"command": hook_command(each.file.agent)} for each in changes]
    payload = {"dry_run": dry_run, "hooks": hooks, "registered": len(running), "login": service}
    return Reply(payload, text, _failure(changes))


def uninstall(
    agent: options.Agents = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Also erase the run registry. The library stays.")
    ] = False,
    login: Annotated[
        bool, typer.Option("--login", "--launchd", help="Only stop opening the picker at login.")
    ] = False,
    everything: Annotated[
        bool,
        typer.Option("--all", help="Also stop the service, and remove all that cly registered."),
    ] = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Take cly's hooks out of the agents' settings, or with --all undo the whole setup.

    The library, the keys and the backups always stay.

    \b
    cly uninstall --dry-run
    cly uninstall --purge
    cly uninstall --all --yes
    """
    from cly.cli import uninstalling
    from cly.cli.interaction import confirm
    from cly.ingest.background import service
    from cly.restore.hooks.hook_files import hook_files_ever_used
    from cly.restore.hooks.installation import carry_out, plan_uninstall
    from cly.restore.recovery import upkeep

    if (purge or everything) and (agent or login):
        message = f"{'--purge' if purge else '--all'} is for the whole installation."
        raise UsageError(message, hint="Drop --agent and --login.")
    more = uninstalling.Removal()
    if everything:
        question = "This stops cly's collecting and backups, and removes its hooks."
        confirm(question, word="yes", yes=yes or dry_run)
        more = uninstalling.remove_all_but_hooks(dry_run=dry_run)
    hook_files = [] if login and not agent else hook_files_ever_used(agent or ())
    changes = [each if dry_run else carry_out(each) for each in plan_uninstall(hook_files)]
    # Only now, since a hook would start another.
    ended = uninstalling.end_detached(dry_run=dry_run) if everything else []
    removed = more.files
    if not everything and (login or not agent):
        removed = service.disable_recovery(dry_run=dry_run)
    failure = _failure(changes) or more.failure
    removed += upkeep.purge(dry_run=dry_run) if purge and not failure else []
    text = [*more.lines, *_lines(changes, dry_run, "no hooks in"), *ended]
    text += [f"{'Would remove' if dry_run else 'Removed'} {short_path(path)}" for path in removed]
    payload = {"dry_run": dry_run, "hooks": [*map(_describe, changes)], "removed": removed}
    text = text or ["Nothing was installed."]
    left = uninstalling.data_left() if everything else uninstalling.parts_left()
    text += ["These remain:" if everything else "`cly uninstall --all` also removes:"] * bool(left)
    return Reply(payload | {"left": left}, [*text, *(f"  {each}" for each in left)], failure)


def _lines(changes: Sequence["SettingsEdit"], dry_run: bool, unchanged: str) -> Iterator[Line]:
    for change in changes:
        words = _WORDS[change.action][dry_run] if change.action in _WORDS else unchanged
        yield [
            Styled(f"{change.file.agent}: ", "bold"),
            f"{words} {short_path(change.file.path)}",
        ]


def _backup(change: "SettingsEdit") -> str | None:
    from cly.restore.hooks.backups import copy_path

    is_backed_up = change.action == "added" and change.before is not None
    return copy_path(change.file.path) if is_backed_up else None


def _describe(change: "SettingsEdit") -> dict[str, object]:
    file, problem = change.file, change.problem
    return {
        "agent": file.agent,
        "path": file.path,
        "action": change.action,
        "backup": _backup(change),
        "error": problem and problem.message,
    }


def _failure(changes: Sequence["SettingsEdit"]) -> ClyError | None:
    problems = [change.problem for change in changes if change.problem]
    if not problems:
        return None
    message = "\n".join(problem.message for problem in problems)
    return ClyError(message, hint=problems[0].hint, code=problems[0].code)
