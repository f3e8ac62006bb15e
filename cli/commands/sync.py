"""Carry out `sync`."""

from typing import Annotated

import typer

from cly.cli import options
from cly.cli.output import Reply
from cly.store.errors import UsageError


def sync(
    name: Annotated[
        str | None,
        typer.Argument(metavar="[NAME]", help="Only this remote or share. By default, all."),
    ] = None,
    push: Annotated[bool, typer.Option("--push", help="Only send.")] = False,
    pull: Annotated[bool, typer.Option("--pull", help="Only fetch and merge.")] = False,
    dry_run: options.DryRun = False,
    no_refresh: options.NoRefresh = False,
) -> Reply:
    """Capture, then exchange history with the remotes and sessions with the shares.

    On an empty machine, it recovers everything from a remote.

    \b
    cly sync
    cly sync nas --pull
    """
    from cly.cli.exchanges import describe_all, first_failure
    from cly.cli.interaction import progress_bar
    from cly.cli.refresh import refresh
    from cly.ingest.pipeline.scrubbing import RuleScrubber
    from cly.store.erasure.held import list_held
    from cly.store.library import Library
    from cly.store.outcomes import record_outcome
    from cly.store.shares.libraries import teammates_library
    from cly.store.shares.settings import configured_shares
    from cly.store.sync import run
    from cly.store.sync.configure import choose_remotes
    from cly.store.sync.exchange import Options

    if push and pull:
        raise UsageError(
            "--push and --pull exclude each other.", hint="With neither, sync does both."
        )
    shares = {key: share for key, share in configured_shares().items() if name in (None, key)}
    remotes = {} if name in shares else choose_remotes(name, required=not shares)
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
        shared = []
        # After the remotes, which may bring an erasure or a withdrawal from another machine.
        if shares or teammates_library().root.exists():
            from cly.ingest.sharing.exchange import sync_shares

            shared = sync_shares(library, shares, how.only, dry_run=dry_run, progress=progress)
        payload = {"dry_run": dry_run, "remotes": reports, "commit": library.head()}
        held = list_held(library)
    failure = first_failure([*reports, *shared])
    if not dry_run:
        record_outcome(
            "sync", failure.message if failure else None, failure.hint if failure else ""
        )
    text = describe_all(reports, shared, dry_run=dry_run)
    return Reply(payload | {"shares": shared, "held": held}, text, failure)
