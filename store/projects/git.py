"""Run the user's `git` to read a repository, and nothing that the repository configures."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from cly.store.errors import ClyError

# A partial clone would fetch what it lacks, through whatever program its config names.
_VARIABLES = {
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "1",
}
_SETTINGS = ("core.fsmonitor=", "core.quotePath=false", "log.showSignature=false")


class GitFailed(ClyError):
    code = "git-failed"


def git(top: Path, *arguments: str) -> bytes:
    """Return what a git command prints."""
    with git_output(top, *arguments) as output:
        return output.read()


@contextmanager
def git_output(top: Path, *arguments: str) -> Iterator[IO[bytes]]:
    """Yield a git command's output, to be read to its end.

    A command must not look at the working tree, which would start the repository's filters, and
    one that compares files needs `--no-textconv` and `--no-ext-diff`.
    """
    # A git hook sets variables such as GIT_DIR, which would name another repository.
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("GIT_") or name.startswith(("GIT_CONFIG", "GIT_EXEC_PATH"))
    }
    settings = [word for setting in _SETTINGS for word in ("-c", setting)]
    try:
        process = subprocess.Popen(
            ["git", "-C", str(top), *settings, *arguments],
            env=inherited | _VARIABLES,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except OSError as error:
        raise GitFailed(f"git cannot be started: {error.strerror}.", hint="Install git.") from None
    with process:
        assert process.stdout and process.stderr
        yield process.stdout
        complaint = process.stderr.read().decode(errors="replace").strip()
    if process.returncode:
        cause = complaint.partition("\n")[0].removeprefix("fatal: ").rstrip(".")
        raise GitFailed(
            f"git cannot read {top}: {cause or f'it ended with status {process.returncode}'}.",
            hint="Check that `git log` works there.",
        )
