"""Sync with the shares, one after another. One that fails stops no other."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Literal

from cly.ingest.sharing.fetching import Fetcher
from cly.ingest.sharing.publishing import Publisher
from cly.store.errors import ClyError, LibraryDamaged
from cly.store.library import Library
from cly.store.remotes.address import Address
from cly.store.remotes.git.mirror import mirror_folder
from cly.store.shares.files import ShareFiles, open_share
from cly.store.shares.joining import Joining, prepare
from cly.store.shares.memory import Memory, recall, remember, remember_sent, shares_lock
from cly.store.shares.report import ShareReport
from cly.store.shares.settings import Share, configured_shares, named_share, save_share
from cly.store.shares.team_library import changing_team_library, discard_team_library
from cly.store.sync.report import Problem
from cly.store.system.progress import Progress, no_progress
from cly.store.system.times import now


def sync_shares(
    library: Library,
    shares: Mapping[str, Share],
    only: Literal["push", "pull"] | None = None,
    *,
    dry_run: bool = False,
    progress: Progress = no_progress,
) -> list[ShareReport]:
    reports = [ShareReport(name, str(Address(share.url))) for name, share in shares.items()]
    with shares_lock():
        if not dry_run:
            _drop_removed_shares()
        for report in reports:
            with _reporting(report):
                _sync(library, shares[report.share], report, only, dry_run, progress)
    return reports


def _sync(
    library: Library,
    share: Share,
    report: ShareReport,
    only: str | None,
    dry_run: bool,
    progress: Progress,
) -> None:
    memory = recall(share)
    with _reporting(report), open_share(share) as files:
        if only != "push":
            with _reporting(report):  # First, so that no copy of what was withdrawn is published.
                _fetch(library, files, memory, report, dry_run, progress)
        if only != "pull":
            publisher = Publisher(files, memory, report)
            publisher.publish(library, adds=True, dry_run=dry_run, progress=progress)
    if not dry_run:
        first = report.problems[0] if report.problems else Problem("", "")
        memory.problem, memory.hint = first.error, first.hint
        memory.synced = memory.synced if memory.problem else now()
        remember(share, memory)


def retract(library: Library, shares: Mapping[str, Share]) -> list[ShareReport]:
    """Carry an erasure, a redaction or a withdrawal to the shares, and add no session there."""
    reports = [ShareReport(name, str(Address(share.url))) for name, share in shares.items()]
    with shares_lock():
        for report in reports:
            with _reporting(report), open_share(shares[report.share]) as files:
                publisher = Publisher(files, recall(files.share), report)
                publisher.publish(library, adds=False, dry_run=False)
                _warn_of_host(files, report, report.withdrawn + report.pushed)
    return reports


def join(plan: Joining) -> Share:
    """Add a share. An empty part takes the name, and no session is sent before the next sync."""
    with shares_lock():
        share = prepare(plan)
        with open_share(share) as files:
            Publisher(files, recall(share), ShareReport(plan.name, files.storage.url)).claim_name()
        remember_sent(share, {})  # The next sync sends every file again, which mends any damage.
        save_share(plan.name, share)
    return share


def leave(name: str, *, withdraw: bool) -> ShareReport:
    """Remove a share, with the teammates' sessions from it. Their keys stay trusted."""
    share = named_share(name)
    report = ShareReport(name, str(Address(share.url)))
    with shares_lock():
        if withdraw:
            try:
                with open_share(share) as files:
                    Publisher(files, recall(share), report).empty()
                    _warn_of_host(files, report, report.withdrawn)
            except ClyError as error:
                error.hint += (
                    " With --keep-mine, the share is removed and your sessions stay there."
                )
                raise
        save_share(name, None)
        shutil.rmtree(mirror_folder(share), ignore_errors=True)
        _drop_removed_shares()
    return report


@contextmanager
def _reporting(report: ShareReport) -> Iterator[None]:
    try:
        yield
    except ClyError as error:
        report.fail(error.code, error.message, error.hint)


def _fetch(
    library: Library,
    files: ShareFiles,
    memory: Memory,
    report: ShareReport,
    dry_run: bool,
    progress: Progress,
) -> None:
    def attempt() -> None:
        with changing_team_library() as team:
            try:
                Fetcher(library, team, files, memory, report, dry_run=dry_run).fetch(progress)
            except LibraryDamaged:
                raise
            except ClyError as error:  # What arrived before a cut connection is kept.
                report.fail(error.code, error.message, error.hint)

    try:
        attempt()
    except LibraryDamaged:
        if dry_run:
            raise
        discard_team_library()
        attempt()


def _drop_removed_shares() -> None:
    if not (shares := configured_shares()):
        discard_team_library()
        return
    try:
        with changing_team_library() as team:
            team.keep_only({share.id for share in shares.values()})
    except LibraryDamaged:
        discard_team_library()


def _warn_of_host(files: ShareFiles, report: ShareReport, removed: int) -> None:
    if removed and files.storage.is_git:
        message = f"{report.url} may keep the old text as unreachable objects, as may its clones."
        hint = "On your own server, run `git gc --prune=now`. Elsewhere, ask the host to do that."
        report.warn("host-keeps-objects", message, hint)
