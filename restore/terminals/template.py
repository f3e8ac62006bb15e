"""Open windows in any other terminal, through the command template in CLY_LAUNCHER."""

import os
import shlex
import subprocess

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window

_TOKEN = "{cmd}"


class Template(Terminal):
    name = "launcher"

    def missing(self) -> str | None:
        try:
            words = _words()
        except ValueError as error:
            return f"CLY_LAUNCHER cannot be split into words ({error})"
        if not words:
            return "CLY_LAUNCHER is not set"
        if not any(_TOKEN in word for word in words[1:]):
            return f"CLY_LAUNCHER has no {_TOKEN} after its program"
        return programs.without_program(words[0])

    def open(self, window: Window) -> None:
        quoted = (subprocess.list2cmdline if os.name == "nt" else shlex.join)(window.command)
        command: list[str] = []
        for word in _words():
            # Inside a longer word, such as `sh -c 'exec {cmd}'`, a shell will split it again.
            command += window.command if word == _TOKEN else [word.replace(_TOKEN, quoted)]
        programs.start(command)


def template() -> str:
    return os.environ.get("CLY_LAUNCHER", os.environ.get("CLAUDE_BARDO_LAUNCHER", "")).strip()


def _words() -> list[str]:
    lexer = shlex.shlex(template(), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if os.name == "nt":
        lexer.escape = ""
    words = list(lexer)
    return [os.path.expanduser(words[0]), *words[1:]] if words else []
