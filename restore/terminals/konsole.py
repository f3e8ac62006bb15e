"""Open windows in Konsole, with one process for each."""

import os
import shlex

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window


class Konsole(Terminal):
    name = "konsole"

    def missing(self) -> str | None:
        return programs.without_program("konsole") or programs.without_display()

    def is_current(self) -> bool:
        return "KONSOLE_VERSION" in os.environ

    def open(self, window: Window) -> None:
        # Konsole expands $NAME in every word and has no escape, so a shell puts it together again.
        line = "exec " + shlex.join(window.command).replace("$", "$''")
        programs.start(["konsole", "-p", f"tabtitle={window.label}", "-e", "/bin/sh", "-c", line])
