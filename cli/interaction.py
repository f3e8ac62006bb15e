"""Show progress bars and ask questions, both only on a terminal."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cly.cli.output import wants_json
from cly.cli.text import escape_controls
from cly.store.errors import ClyError, NothingSelected
from cly.store.system.progress import Progress, no_progress

_QUIET_SECONDS = 0.4


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty() and not wants_json()


def confirm(question: str, *, word: str, yes: bool) -> None:
    """Return only if the user typed `word`, or passed --yes."""
    if yes:
        return
    if not is_interactive():
        raise ClyError(question, hint="Pass --yes to go ahead.", code="confirmation-required")
    answer = _answer(f"{question} Type {word} to go ahead:").strip()
    if answer != word and not (word == "yes" and answer.lower() in ("y", "yes")):
        raise NothingSelected("Nothing was changed.", code="not-confirmed")


def ask(question: str) -> str:
    """Return the line that the user types. Ending the input cancels the command."""
    if not (answer := _answer(question)):
        raise NothingSelected("Nothing was changed.", code="not-confirmed")
    return answer.strip()


def ask_yes_or_no(question: str, *, default: bool = True) -> bool:
    meanings = {"": default, "y": True, "yes": True, "n": False, "no": False}
    while (answer := ask(f"{question} [{'Y/n' if default else 'y/N'}]").lower()) not in meanings:
        pass
    return meanings[answer]


def _answer(question: str) -> str:
    print(escape_controls(question), end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline()


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """Show a bar on stderr. Quick work shows none, and never pays for importing rich."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    show_from = time.monotonic() + _QUIET_SECONDS
    show: Progress | None = None
    with ExitStack() as stack:

        def report(done: int, total: int) -> None:
            nonlocal show
            if not show and time.monotonic() >= show_from:
                show = stack.enter_context(_rich_bar(label))
            if show:
                show(done, total)

        yield report


@contextmanager
def _rich_bar(label: str) -> Iterator[Progress]:
    import rich.console
    import rich.progress

    # No refresh thread: a capture forks its workers.
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, auto_refresh=False) as bar:
        task = bar.add_task(label)
        drawn = 0.0

        def show(done: int, total: int) -> None:
            nonlocal drawn
            if time.monotonic() - drawn > 0.1:
                drawn = time.monotonic()
                bar.update(task, completed=done, total=total, refresh=True)

        yield show
