"""Run one command: parse its arguments, and turn its reply or failure into output."""

import gc
import os
import sqlite3
from contextlib import suppress
from functools import cache

from cly.cli import output
from cly.cli.interaction import is_interactive
from cly.cli.output import Reply
from cly.cli.table import GROUPS
from cly.store.errors import ClyError, is_disk_full
from cly.store.system import long_paths
from cly.store.system.encoding import reporting_guesses
from cly.store.system.held_files import FileHeld
from cly.store.version import VERSION

_INTERRUPTED = 130
_TELL_OF_FAILURES = ("status", "doctor", "setup", "uninstall")  # These need no reminder.
_ALLOCATIONS_PER_COLLECTION = 100_000  # The default, 700, spends a tenth of a start on collecting.


def run(arguments: list[str]) -> int:
    """Carry out a command line, and return its exit status."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    end = arguments.index("--") if "--" in arguments else len(arguments)
    output.begin(json="--json" in arguments[:end])
    arguments = [word for word in arguments[:end] if word != "--json"] + arguments[end:]
    name, rest = _resolve(arguments)
    try:
        with reporting_guesses(cache(lambda file, guess: output.warn(f"{file}: {guess}"))):
            status = _finish(name, rest)
        _remind(name)
        return status
    except BrokenPipeError:
        output.abandon_stdout()
        return 1
    except (Exception, KeyboardInterrupt) as error:
        if os.environ.get("CLY_DEBUG"):
            raise
        return _fail(name, explain(error))


def _finish(name: str, rest: list[str]) -> int:
    """Run the command and print its reply, a second time if a damaged cache stopped it."""
    try:
        return output.finish(name, _invoke(name, rest))
    except sqlite3.DatabaseError as error:
        from cly.store.library import discard_caches_after

        if not discard_caches_after(error):
            raise
        return output.finish(name, _invoke(name, rest))


def _remind(name: str) -> None:
    """Tell a person at a terminal that captures or backups have been failing for a day."""
    if name not in _TELL_OF_FAILURES and is_interactive():
        from cly.cli.reminder import reminder

        with suppress(ClyError, OSError, ValueError):
            if line := reminder():
                output.warn(line)


def _fail(name: str, failure: ClyError) -> int:
    try:
        return output.finish(name, Reply(failure=failure))
    except OSError:
        output.abandon_stdout()
        return output.finish(name, Reply(failure=failure))


def explain(error: BaseException) -> ClyError:
    """Turn any failure into a code, a cause and a next step."""
    if isinstance(error, ClyError):
        return error
    if isinstance(error, KeyboardInterrupt):
        interrupted = ClyError("Interrupted.", code="interrupted")
        interrupted.exit_status = _INTERRUPTED
        return interrupted
    if is_disk_full(error):
        hint = "Free some space and run the command again; nothing archived was lost."
        return ClyError("The disk is full.", hint=hint, code="disk-full")
    if isinstance(error, FileNotFoundError) and not error.filename and _has_no_directory():
        hint = "Change to a folder that exists, and run the command again."
        return ClyError("The current folder has been deleted.", hint=hint, code="io-error")
    is_bad_sql = getattr(error, "sqlite_errorname", "") == "SQLITE_ERROR"
    if isinstance(error, OSError | sqlite3.OperationalError) and not is_bad_sql:
        return ClyError(f"{error}.", hint=_io_hint(error), code="io-error")
    _log_fault(error)
    return ClyError(
        f"Unexpected {type(error).__name__}: {error}",
        hint="This is a fault in cly. CLY_DEBUG=1 shows where it happened.",
        code="internal",
    )


def _io_hint(error: BaseException) -> str:
    if isinstance(error, FileHeld):
        return "Close that program and run the command again; nothing archived was lost."
    if isinstance(error, FileNotFoundError):
        paths = filter(None, (error.filename, error.filename2))
        if any(long_paths.may_be_too_long(str(path)) for path in paths):
            return f"The path may be too long. {long_paths.ADVICE}"
    return "Check the path, its permissions and the free space, then run the command again."


def _log_fault(error: BaseException) -> None:
    """Append the traceback to the file that CLY_FAULT_LOG names, for runs that nobody watches."""
    if path := os.environ.get("CLY_FAULT_LOG"):
        import traceback

        with suppress(OSError), open(path, "a", encoding="utf-8", errors="replace") as log:
            traceback.print_exception(error, file=log)


def _has_no_directory() -> bool:
    try:
        os.getcwd()
    except FileNotFoundError:
        return True
    return False


def _resolve(arguments: list[str]) -> tuple[str, list[str]]:
    """Split off the command's words, supplying a group's default subcommand."""
    if not arguments:
        return ("", []) if "_CLY_COMPLETE" in os.environ else ("pick", [])
    if arguments == ["--version"]:
        return "version", []
    if arguments[0].startswith("-"):
        return "", arguments
    name, *rest = arguments
    while name in GROUPS and rest[:1] not in (["--help"], ["-h"]):
        named = bool(rest) and not rest[0].startswith("-")
        name = f"{name} {rest.pop(0) if named else GROUPS[name][1]}"
    return name, rest


def _invoke(name: str, rest: list[str]) -> Reply:
    if name == "version":
        return Reply({"version": VERSION}, [f"cly {VERSION}"])
    # The commonest runs do without typer, which would double their time.
    if (name, rest) == ("status", []):
        from cly.cli.safety import status_reply

        return status_reply()
    if name in ("capture", "document capture") and not rest:
        from cly.cli.capturing import capture_reply
        from cly.ingest.capture import Request

        return capture_reply(Request())
    from cly.cli.parsing import parse_and_call

    return parse_and_call(name, rest)
