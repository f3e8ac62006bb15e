"""Carry out `cly setup`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli import options
from cly.cli.interaction import is_interactive
from cly.cli.output import Reply, show
from cly.cli.text import Line, Styled, short_path
from cly.store.errors import ClyError, UsageError

if TYPE_CHECKING:
    from cly.cli.setup.steps import Step

_COLOURS = {"done": "green", "planned": "cyan", "warning": "yellow", "failed": "red"}


def setup(
    backup: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            callback=options.not_empty,
            help="Back up, encrypted, to this folder, git repository or URL.",
        ),
    ] = None,
    key: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", callback=options.not_empty, help="The key of an existing backup."
        ),
    ] = None,
    mcp: Annotated[
        bool | None, typer.Option("--mcp/--no-mcp", help="Let the agents search your history.")
    ] = None,
    brief: Annotated[
        bool | None,
        typer.Option("--brief/--no-brief", help="Give the agents a brief at a session's start."),
    ] = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Archive every agent's conversations from now on, and back them up.

    Running it again changes only what is missing. With a backup and its key, it recovers your
    history on a new machine. With --yes, MCP and the brief are switched on unless you decline them.

    \b
    cly setup
    cly setup --backup ~/Dropbox/cly --yes
    cly setup --backup s3://bucket/cly --key ~/cly.key --yes
    """
    from cly.cli.setup.choices import choose
    from cly.cli.setup.steps import Setup
    from cly.store.sync.configure import choose_remotes

    asks = not (yes or dry_run)
    if asks and not is_interactive():
        hint = "Pass --yes to accept the defaults, or --dry-run to see them."
        raise ClyError("Setup has questions to ask.", hint=hint, code="confirmation-required")
    if key and not backup and not asks:
        raise UsageError("--key belongs to a backup.", hint="Name that with --backup.")
    steps = []
    choices = choose(backup, key, with_mcp=mcp, brief=brief, asks=asks)
    for step in Setup(choices, dry_run=dry_run).steps():
        steps.append(step)
        show(*_lines(step))
    keys = sorted({each.key for each in choose_remotes(None, required=False).values() if each.key})
    payload = {"dry_run": dry_run, "agents": choices.agents, "steps": steps, "keys": keys}
    failure = None
    if failed := dict.fromkeys(step.step for step in steps if step.status == "failed"):
        hint = "Remove the cause and run the same command again; it does only what is missing."
        message = f"Setup is incomplete. What failed: {', '.join(failed)}."
        failure = ClyError(message, hint=hint, code="setup-incomplete")
    return Reply(payload, ["Nothing was changed."] if dry_run else _ending(keys), failure)


def _lines(step: "Step") -> Iterator[Line]:
    status = Styled(f"{step.status:11}", _COLOURS.get(step.status, "dim"))
    yield [status, Styled(f"{step.step:11}", "dim"), step.message]
    if step.hint:
        yield " " * 22 + step.hint


def _ending(keys: list[str]) -> Iterator[Line]:
    for key in keys:
        yield ""
        yield Styled(f"Your backup's key is {short_path(key)}.", "bold")
        yield "Copy it to a safe place off this machine. Without it, nobody can read the backup."
    yield ""
    yield "Try next:"
    yield "  cly status         see whether your history is safe"
    yield "  cly search WORDS   find a conversation"
    yield "  cly                choose one, and resume it"
