"""Start an agent on Windows, where npm installs it as a `.cmd` file that cmd.exe interprets."""

import os
import re
import signal
import subprocess
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from cly.store.errors import ClyError
from cly.store.system.process_identity import ProcessId, identify

BATCH_LIMIT = 8000

_PROGRAM_SUFFIXES = (".exe", ".com", ".cmd", ".bat")
_PLAIN = r"[\w#$*+./:?@\\-]+"


class Recorder(Protocol):
    def look(self) -> None: ...
    def ended(self, status: int) -> None: ...


def find_program(program: str, env: Mapping[str, str]) -> str | None:
    """Find a program, but never npm's extensionless script or a file merely in this folder."""
    has_suffix = program.lower().endswith(_PROGRAM_SUFFIXES)
    names = [program] if has_suffix else [program + suffix for suffix in _PROGRAM_SUFFIXES]
    is_path = "/" in program or "\\" in program
    folders = [""] if is_path else list(filter(None, env.get("PATH", "").split(";")))
    paths = (os.path.join(folder.strip('"'), name) for folder in folders for name in names)
    return next(filter(os.path.isfile, paths), None)


def command_line(argv: Sequence[str], env: Mapping[str, str]) -> str:
    """Return the one string from which the program gets back exactly these arguments."""
    if not argv[0].lower().endswith((".cmd", ".bat")):
        return subprocess.list2cmdline(argv)
    if any("\n" in word or "\r" in word for word in argv):
        raise _refused(argv[0], "an argument with a line break")
    shell = subprocess.list2cmdline([env.get("COMSPEC", "cmd.exe")])
    line = f'{shell} /e:ON /v:OFF /d /s /c "{" ".join(map(_batch_word, argv))}"'
    if len(line) > BATCH_LIMIT:
        raise _refused(argv[0], f"a command of more than {BATCH_LIMIT:,} characters")
    return line


def run_attached(
    argv: Sequence[str],
    env: Mapping[str, str],
    begin: Callable[[ProcessId], None],
    follow: Callable[[int], Recorder],
) -> int:
    """Run the agent on this console, with no window of its own. The run is this process."""
    line = command_line(argv, env)
    if process := identify(os.getpid()):
        begin(process)
    signal.signal(signal.SIGINT, lambda *_: None)  # The console gives Ctrl-C to the agent too.
    recorder = follow(os.getpid())
    child = subprocess.Popen(line, env=env)
    while True:
        try:
            status = child.wait(timeout=2)
        except subprocess.TimeoutExpired:
            recorder.look()
            continue
        recorder.ended(status)
        return status


def _batch_word(word: str) -> str:
    if re.fullmatch(_PLAIN, word, re.ASCII) and not word.endswith("\\"):
        return word
    # Inside quotes only % is special. `%%cd:~,%` is a % and then an empty slice of a variable.
    doubled = re.sub(r'(\\+)(?="|\Z)', r"\1\1", word)
    return '"' + doubled.replace('"', '""').replace("%", "%%cd:~,%") + '"'


def _refused(program: str, what: str) -> ClyError:
    return ClyError(
        f"{program} is a batch file, which cannot take {what}.",
        hint="Give the profile the agent's .exe, or pass the text on standard input.",
        code="batch-argument",
    )
