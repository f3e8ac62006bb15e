"""The command lines that start something and parse no options: a profile, or a hidden command."""

import os
import sys

from cly.store.errors import ClyError


def start(word: str, rest: list[str]) -> int | None:
    """The exit status; None if the word names nothing that is started here."""
    try:
        if word == "_open" and len(rest) == 2:
            return _open_window(*rest)
        if word == "_capture" and len(rest) == 3:
            from cly.restore.runs.last_capture import capture_ended

            capture_ended(*rest)
            return 0
        return _launch(word, rest)
    except (Exception, KeyboardInterrupt) as error:
        return _report(error)


def warn(message: str) -> None:
    from cly.cli.text import harmless

    print(f"cly: {harmless(message)}", file=sys.stderr, flush=True)


def _launch(word: str, rest: list[str]) -> int | None:
    from cly.restore.launch.launcher import launch, profile_start
    from cly.restore.launch.profiles import find_profile, require_profile

    profile = require_profile(rest[0]) if word == "run" else find_profile(word)
    if not profile:
        return None
    return launch(profile_start(profile, rest[word == "run" :], warn), warn)


def _open_window(state: str, ticket: str) -> int:
    """A window that closed at once would take the reason for its failure with it."""
    from cly.restore.launch.supervisor import end_as
    from cly.restore.launch.tickets import AlreadyOpen, use_ticket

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
