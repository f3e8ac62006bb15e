"""Carry out `cly status`."""

from typing import Annotated

import typer

from cly.cli.output import Reply
from cly.cli.safety import status_reply


def status(
    check: Annotated[
        bool, typer.Option("--check", help="Also contact each remote. Nothing is sent.")
    ] = False,
) -> Reply:
    """Say whether your history is safe, and how to mend what is not.

    The exit status is 1 when something needs you. Without --check, no network is used.

    \b
    cly status
    cly status --check
    """
    return status_reply(contact_remotes=check)
