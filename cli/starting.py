"""Start what parses no options: a profile, or a hidden command."""

import os
import sys

from cly.store.errors import ClyError


def start(word: str, rest: list[str]) -> int | None:
    """Return the exit status, or None if the word names nothing that is started here."""
    try:
        if word == "_open" and len(rest) == 2:
            return _open_window(*rest)
        return _work_unseen(word, rest) if word.startswith("_") else _launch(word, rest)
    except (Exception, KeyboardInterrupt) as error:
        return _report(error)


def warn(message: str) -> None:
    from cly.cli.text import escape_controls

    print(f"cly: {escape_controls(message)}", file=sys.stderr, flush=True)


def _work_unseen(word: str, rest: list[str]) -> int | None:
    """Run one of the hidden commands of the hook and the background service."""
    if word == "_capture" and len(rest) == 3:
        from cly.restore.runs.last_capture import capture_ended

        capture_ended(*rest)
    elif word == "_console" and len(rest) == 1:
        from cly.restore.runs.console import print_console

        print_console(int(rest[0]))
    elif word == "_checkpoint":
        from cly.restore.snapshots import auto
        from cly.store.library import Library

        with Library.open() as library:
            auto.tick(library)
    elif word == "_upkeep" and len(rest) <= 1:
        _keep_up(*rest)
    elif word == "_login":
        _log_in()
    else:
        return None
    return 0


def _keep_up(root: str | None = None) -> None:
    """Compact a library, by default the user's, with the CPU time that nobody else wants."""
    from pathlib import Path

    from cly.store.library import Library
    from cly.store.upkeep.compact import keep_up

    if sys.platform != "win32":
        os.nice(19)
    with Library(Path(root)) if root else Library.open() as library:
        keep_up(library)


def _log_in() -> None:
    """Do what the settings want of a login. The picker opens even if a restore fails."""
    from cly.ingest.background.settings import saved_settings
    from cly.restore.recovery.login import open_picker
    from cly.restore.snapshots import auto
    from cly.store.library import Library

    try:
        with Library.open() as library:
            auto.at_login(library)
    finally:
        if saved_settings().offer_recovery:
            open_picker(None)


def _launch(word: str, rest: list[str]) -> int | None:
    from cly.restore.agents.profiles import find_profile, require_profile

    profile = require_profile(rest[0]) if word == "run" else find_profile(word)
    if not profile:
        return None
    from cly.restore.launch.launcher import launch, profile_start

    return launch(profile_start(profile, rest[word == "run" :], warn), warn)


def _open_window(state: str, ticket: str) -> int:
    """Start a ticket's agent, and keep the window open after a failure so that it can be read."""
    from cly.restore.launch.supervisor import end_as
    from cly.restore.reopen.tickets import AlreadyOpen, use_ticket

    window = os.getpid()
    try:
        status, failed = use_ticket(state, ticket, warn)
    except AlreadyOpen as error:
        warn(error.message)
        return 0
    except (ClyError, OSError) as error:
        status, failed = _report(error), True
    if failed and os.getpid() == window and sys.stdin.isatty():
        warn(f"The agent did not start (exit status {status}). Press Enter to close this window.")
        sys.stdin.readline()
    return end_as(status)


def _report(error: BaseException) -> int:
    from cly.cli import output
    from cly.cli.app import explain

    if os.environ.get("CLY_DEBUG"):
        raise error
    output.begin(json=False)
    return output.finish("run", output.Reply(failure=explain(error)))
