"""Carry out `cly document file` and `cly document publish`."""

from collections.abc import Iterator, Sequence
from typing import Annotated

import typer

from cly.cli import options
from cly.cli.argument_checks import no_effect
from cly.cli.interaction import progress_bar
from cly.cli.output import Reply
from cly.cli.text import Line, Styled, count
from cly.publish.notes import filing, publication
from cly.publish.notes.naming import Layout
from cly.publish.notes.outcome import NoteOutcome, first_failure
from cly.publish.notes.plan import read_plan
from cly.publish.notes.settings import chosen_settings, save_settings
from cly.publish.vault.registry import open_vault
from cly.publish.vault.vault import Vault
from cly.store.library import Library

_WRITER_SECONDS = 300
_SHOWN_NOTES = 20

To = Annotated[
    str | None,
    typer.Option(metavar="PATH|URL", help="Write to this folder or URL with the built-in writer."),
]
ParaWrite = Annotated[
    str | None, typer.Option(metavar="PROGRAM", help="Write through this program instead.")
]
VaultRoot = Annotated[
    str | None, typer.Option(metavar="DIR", help="Where that program's vault is mounted.")
]
Timeout = Annotated[
    float,
    typer.Option(
        min=0.1,
        metavar="SECONDS",
        callback=options.a_number,
        help="The time for one run of that program.",
    ),
]


def file_plan(
    plan: Annotated[str, typer.Argument(metavar="PLAN", help="From `catch-up --filing-plan`.")],
    to: To = None,
    para_write: ParaWrite = None,
    vault_root: VaultRoot = None,
    timeout: Timeout = _WRITER_SECONDS,
    retry: Annotated[
        bool, typer.Option("--retry", help="Write again what was tried and is not in the vault.")
    ] = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Create the notes of a filing plan in a vault. No existing note is replaced.

    \b
    cly document file plan.json --to ~/vault
    cly document file plan.json --para-write ~/bin/para-write --vault-root ~/para
    """
    vault = _vault(to, para_write, vault_root, timeout)
    checked = read_plan(plan)
    with Library.open() as library, progress_bar("Filing") as progress:
        result = filing.file_plan(
            library, vault, checked, retry=retry, dry_run=dry_run, progress=progress
        )
    notes, sessions = count(len(result.notes), "note"), count(len(result.filed), "session")
    summaries = {
        "filed": f"Filed {notes} from {sessions}.",
        "incomplete": "The plan is not complete, so its sessions stay pending.",
        "no-findings": "The plan has no notes, so there is nothing to file.",
        "dry-run": "The plan passes every check. Nothing was written.",
    }
    text = [*_notes(result.notes, most=None), summaries[result.outcome]]
    return Reply(result, text, first_failure(result.notes))


def publish(
    to: To = None,
    para_write: ParaWrite = None,
    vault_root: VaultRoot = None,
    timeout: Timeout = _WRITER_SECONDS,
    agent: options.Agents = None,
    directory: options.Directory = None,
    since: options.Since = None,
    tag: options.Tags = None,
    again: Annotated[
        bool, typer.Option("--all", help="Also what has a receipt, as for a second vault.")
    ] = False,
    replace_edited: Annotated[
        bool, typer.Option("--replace-edited", help="Replace a transcript that was edited.")
    ] = False,
    folder: Annotated[
        str | None, typer.Option(metavar="PATH", help="The vault's folder for new notes.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(metavar="TEMPLATE", help='How new notes are named, as in "{date} {title}".'),
    ] = None,
    remember: Annotated[
        bool,
        typer.Option("--remember", help="Save the vault, folder and name in the config file."),
    ] = False,
    dry_run: options.DryRun = False,
) -> Reply:
    """Write each captured conversation that is new or has grown to a vault, as one note.

    \b
    cly document publish --to ~/vault
    cly document publish --to ~/vault --folder Chats --name "{date} {title}" --remember
    cly document publish --to s3://bucket/notes --since 30d
    cly document publish --para-write ~/bin/para-write --vault-root ~/para
    """
    vault = _vault(to, para_write, vault_root, timeout)
    settings = chosen_settings(to, para_write, vault_root, folder, name)
    layout = Layout(settings.folder, settings.name)
    which = options.session_filter(agent, None, directory, since, tag)
    request = publication.PublishOptions(
        which=which, layout=layout, again=again, replace_edited=replace_edited, dry_run=dry_run
    )
    with Library.open() as library, progress_bar("Publishing") as progress:
        result = publication.publish(library, vault, request, progress)
    if remember and not dry_run:
        save_settings(settings)
    if not result.notes:
        summary = "Nothing to publish. `cly document` captures what is new."
    elif dry_run:
        summary = f"Pending: {count(result.pending, 'note')}. Nothing was written."
    else:
        summary = f"Published {count(result.published, 'note')}; {result.pending:,} pending."
    text = [*_notes(result.notes, most=None if dry_run else _SHOWN_NOTES), summary]
    return Reply(result, text, first_failure(result.notes))


def _vault(to: str | None, writer: str | None, root: str | None, seconds: float) -> Vault:
    if not writer:
        no_effect("--timeout", where="without --para-write")
    chosen = chosen_settings(to, writer, root)
    return open_vault(chosen.to, chosen.para_write, chosen.vault_root, seconds)


def _notes(notes: Sequence[NoteOutcome], most: int | None) -> Iterator[Line]:
    """List every failure, and the other notes where they are few."""
    for note in notes:
        if note.status == "failed":
            yield [Styled("failed  ", "red"), f"{note.path or note.sessions[0]}: {note.error}"]
        elif most is None or len(notes) <= most:
            yield [Styled(f"{note.status}  ", "green"), note.path or ""]
