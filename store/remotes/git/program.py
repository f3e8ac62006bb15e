"""Run git on one of cly's repositories, with no prompt and no endless wait."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, NamedTuple

from cly.store.errors import ClyError
from cly.store.system.files import make_private_folder

# The user's config applies, apart from what would act on cly's repositories or on what it sends.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.logAllRefUpdates=false",
    "core.packedGitLimit=128m",
    "core.packedGitWindowSize=32m",
    "fetch.unpackLimit=1",
    "fetch.writeCommitGraph=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "pack.useSparse=false",
    "push.followTags=false",
    "push.gpgSign=false",
)
# A git hook that runs cly passes these on, and they describe the hook's repository.
_OF_ANOTHER_REPOSITORY = (
    *("GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_NAMESPACE"),
    *("GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH"),
    *("GIT_SHALLOW_FILE", "GIT_GRAFT_FILE", "GIT_PREFIX"),
)
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",
    "SSH_ASKPASS_REQUIRE": "never",
    "GCM_INTERACTIVE": "never",
}


class Done(NamedTuple):
    status: int
    out: str
    err: str


class GitFailed(ClyError):
    """A command that needs no host failed on one of this machine's repositories."""

    code = "git-failed"


class Git:
    def __init__(self, folder: Path | None, *settings: str) -> None:
        """Run git in `folder`, a bare repository, or None for commands that need none."""
        self.folder = folder
        options = (word for each in (*_SETTINGS, *settings) for word in ("-c", each))
        self._start = ["git", f"--git-dir={folder or os.devnull}", "--no-replace-objects", *options]

    def run(
        self,
        *arguments: str,
        source: bytes | IO[bytes] = b"",
        sink: IO[bytes] | None = None,
        patience: float | None = None,
        most_seconds: float | None = None,
        may_prompt: bool = False,
        environment: Mapping[str, str] | None = None,
    ) -> Done:
        """Run git to its end. Raises TimeoutError after `patience` seconds without a message.

        Output goes to files, since an ssh that stays for later connections would hold pipes open.
        """
        given = os.environ if environment is None else environment
        env = {name: given[name] for name in given if name not in _OF_ANOTHER_REPOSITORY}
        env |= {"LC_ALL": "C"} | ({} if may_prompt else _NO_PROMPTS)
        with TemporaryFile() as out, TemporaryFile() as err:
            stdin = subprocess.PIPE if isinstance(source, bytes) else source
            process = _start([*self._start, *arguments], env, may_prompt, stdin, sink or out, err)
            watch = _Watch(process, err, patience, most_seconds)
            try:
                process.communicate(source if isinstance(source, bytes) else None)
            finally:
                watch.end()
            if watch.has_fired:
                raise TimeoutError("no answer came in time")
            return Done(process.returncode, _text_of(out), _text_of(err))

    def output(
        self, *arguments: str, source: bytes | IO[bytes] = b"", sink: IO[bytes] | None = None
    ) -> str:
        """Return what a command prints that must succeed."""
        done = self.run(*arguments, source=source, sink=sink)
        if done.status:
            code = "disk-full" if "No space left on device" in done.err else ""
            message = f"git {arguments[0]} failed in {self.folder}: {done.err.strip()[:500]}"
            hint = "Free some space." if code else "cly needs git 2.31 or newer."
            raise GitFailed(message, hint=hint, code=code)
        return done.out


def create_repository(folder: Path) -> None:
    """Make a private bare repository, which no template or setting of the user's shapes."""
    for name in ("objects/pack", "objects/info", "refs/heads"):
        make_private_folder(folder / name)
    (folder / "config").write_bytes(b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n")
    (folder / "HEAD").write_bytes(b"ref: refs/heads/main\n")


def _start(
    words: Sequence[str],
    env: Mapping[str, str],
    may_prompt: bool,
    stdin: int | IO[bytes],
    out: IO[bytes],
    err: IO[bytes],
) -> subprocess.Popen[bytes]:
    """Start git. In a session of its own it has no terminal, so that ssh cannot ask anything."""
    try:
        return subprocess.Popen(
            words,
            env=env,
            stdin=stdin,
            stdout=out,
            stderr=err,
            start_new_session=not may_prompt,
            creationflags=0 if may_prompt else getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except FileNotFoundError:
        message = "A git remote needs the program git, which is not on the PATH."
        raise ClyError(message, hint="Install git 2.31 or newer.", code="git-missing") from None


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="surrogateescape")


class _Watch:
    """A watchdog ends a git that has fallen silent, with the ssh or helper that it started."""

    def __init__(
        self,
        process: subprocess.Popen[bytes],
        messages: IO[bytes],
        patience: float | None,
        most_seconds: float | None,
    ) -> None:
        self._process, self._ended, self.has_fired = process, threading.Event(), False
        if patience:
            arguments = (messages.fileno(), patience, most_seconds or float("inf"))
            threading.Thread(target=self._wait, args=arguments, daemon=True).start()

    def end(self) -> None:
        self._ended.set()
        self._kill()
        self._process.wait()

    def _wait(self, messages: int, patience: float, most_seconds: float) -> None:
        size = silent = waited = 0
        with suppress(OSError):  # The file is closed when git has ended.
            while not self._ended.wait(1):
                earlier, size, waited = size, os.fstat(messages).st_size, waited + 1
                silent = silent + 1 if size == earlier else 0
                if silent >= patience or waited >= most_seconds:
                    self.has_fired = True
                    self._kill()
                    return

    def _kill(self) -> None:
        if self._process.poll() is None:
            if sys.platform != "win32":
                with suppress(OSError):  # It leads no group if it may prompt.
                    os.killpg(self._process.pid, signal.SIGTERM)
            self._process.terminate()
