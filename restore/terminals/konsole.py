"""Konsole: one process for each window."""

import os

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window


class Konsole(Terminal):
    name = "konsole"

    def missing(self) -> str | None:
        return programs.without_program("konsole") or programs.without_display()

    def is_current(self) -> bool:
        return "KONSOLE_VERSION" in os.environ

    def open(self, window: Window) -> None:
        programs.start(["konsole", "-p", f"tabtitle={window.label}", "-e", *window.command])
