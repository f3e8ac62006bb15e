"""Open windows in Alacritty, with one process for each."""

import os

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window


class Alacritty(Terminal):
    name = "alacritty"

    def missing(self) -> str | None:
        return programs.without_program("alacritty", "Alacritty") or programs.without_display()

    def is_current(self) -> bool:
        return "ALACRITTY_WINDOW_ID" in os.environ

    def open(self, window: Window) -> None:
        program = programs.locate("alacritty", "Alacritty") or "alacritty"
        programs.start([program, "--title", window.label, "-e", *window.command])
