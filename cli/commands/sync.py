"""`sync`."""

from typing import Annotated

import typer

from cly.cli import options
from cly.cli.output import Reply
from cly.store.errors import UsageError


def sync(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Only this remote. By default, all.")
    ] = None,
    push: Annotated[bool, typer.Option("--push", help="Only send.")] = False,
    pull: Annotated[bool, typer.Option("--pull", help="Only fetch and merge.")] = False,
    dry_run: options.DryRun = False,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Capture, then exchange history with the remotes. On an empty machine, recover everything.

    \b
    cly sync
    cly sync nas --pull
    """
    from cly.cli.exchanges import describe_exchanges, first_failure
    from cly.cli.interaction import progress_bar
    from cly.cli.refresh import refresh
    from cly.ingest.pipeline.scrubbing import RuleScrubber
    from cly.store.erasure.held import list_held
    from cly.store.library import Library
    from cly.store.outcomes import record_outcome
    from cly.store.sync import run
    from cly.store.sync.configure import choose_remotes
    from cly.store.sync.exchange import Options

    if push and pull:
        raise UsageError(
            "--push and --pull exclude each other.", hint="With neither, sync does both."
        )
    remotes = choose_remotes(name)
    with Library.open() as library:
        refresh(library, skip=no_refresh or dry_run)
    with Library.open() as library, progress_bar("Syncing") as progress:
        how = Options(
            scrubber=RuleScrubber(),
            only="push" if push else "pull" if pull else None,
            dry_run=dry_run,
            progress=progress,
        )
        reports = run.sync(library, remotes, how)
        payload = {"dry_run": dry_run, "remotes": reports, "commit": library.head()}
        held = list_held(library)
    if not dry_run:
        failure = first_failure(reports)
        record_outcome(
            "sync", failure.message if failure else None, failure.hint if failure else ""
        )
    text = describe_exchanges(reports, dry_run=dry_run)
    return Reply(payload | {"held": held}, text, first_failure(reports))
