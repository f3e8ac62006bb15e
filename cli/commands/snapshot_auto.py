"""Carry out `snapshot auto enable`, `disable`, `status` and `save`."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from cly.cli.output import Reply
from cly.cli.text import Line, Styled, count, local_time

if TYPE_CHECKING:
    from cly.restore.snapshots.auto import AutoStatus

_HOLDS = {
    "waiting": "until every restored conversation runs",
    "failed": "because its restore failed",
    "uncertain": "because its restore was cut short",
}


def enable(
    interval: Annotated[
        float, typer.Option(metavar="SECONDS", help="The pause between two looks.")
    ] = 60,
    restore_on_login: Annotated[
        bool, typer.Option(help="Reopen the checkpoint at the first login after a restart.")
    ] = True,
) -> Reply:
    """Keep a checkpoint of the running agents from now on, and after every login.

    A restore at login never keeps a permission bypass.

    \b
    cly snapshot auto enable
    cly snapshot auto enable --interval 120 --no-restore-on-login
    """
    from cly.restore.snapshots import auto

    auto.enable(interval, restore_on_login=restore_on_login)
    return status()


def disable() -> Reply:
    """Stop keeping the checkpoint, and do nothing at login. The checkpoint itself stays.

    \b
    cly snapshot auto disable
    """
    from cly.restore.snapshots import auto

    auto.disable()
    return status()


def status() -> Reply:
    """Show the checkpoint, its worker, and the last restore of it.

    \b
    cly snapshot auto status
    """
    from cly.restore.snapshots import auto
    from cly.store.library import Library

    with Library.open() as library:
        found = auto.status(library)
    return Reply(found, _described(found))


def save() -> Reply:
    """Make what is running now the checkpoint, even where a restore holds the old one.

    \b
    cly snapshot auto save
    """
    from cly.restore.snapshots import auto
    from cly.store.library import Library

    with Library.open() as library:
        checkpoint, changed = auto.save_now(library)
    agents = count(len(checkpoint.sessions), "running agent")
    text = f"The checkpoint {'now' if changed else 'already'} holds {agents}."
    return Reply({"changed": changed, "checkpoint": checkpoint}, [text])


def _described(found: "AutoStatus") -> Iterator[Line]:
    worker, checkpoint, receipt = found.worker, found.checkpoint, found.receipt
    yield f"Automatic snapshots are {'on' if found.enabled else 'off'}."
    if found.enabled:
        running = f"process {worker.pid}" if worker.running else "not running"
        yield f"Worker: {running}, every {found.interval:g} seconds"
        login = "restores the checkpoint" if found.restore_on_login else "starts the worker only"
        yield f"Login: {login if found.login.enabled else 'the service is missing'}"
    if checkpoint:
        agents = count(len(checkpoint.sessions), "agent")
        yield f"Checkpoint: {agents}, {local_time(checkpoint.created)}"
    else:
        yield "Checkpoint: none"
    if receipt:
        states = Counter(one.status for one in receipt.sessions)
        counts = ", ".join(f"{number} {state}" for state, number in states.items())
        yield f"Last restore: {local_time(receipt.created)}, {counts or receipt.status}"
        yield from [Styled(receipt.error, "red")] if receipt.error else ()
    if found.hold:
        yield Styled(f"The checkpoint is held {_HOLDS.get(found.hold, '')}.", "yellow")
        yield "`cly snapshot restore auto` opens the rest; `cly snapshot auto save` replaces it."
    if worker.last_error and found.enabled:
        yield Styled(worker.last_error, "red")
