"""Open windows in GNOME Terminal, whose command asks the terminal's server for one."""

import os

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window


class GnomeTerminal(Terminal):
    name = "gnome-terminal"

    def missing(self) -> str | None:
        return programs.without_program("gnome-terminal") or programs.without_display()

    def is_current(self) -> bool:
        return "GNOME_TERMINAL_SCREEN" in os.environ

    def open(self, window: Window) -> None:
        programs.ask(["gnome-terminal", "--window", "--title", window.label, "--", *window.command])
