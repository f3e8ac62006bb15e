"""Open windows in kitty, with one process for each."""

import os

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window


class Kitty(Terminal):
    name = "kitty"

    def missing(self) -> str | None:
        return programs.without_program("kitty", "kitty") or programs.without_display()

    def is_current(self) -> bool:
        return "KITTY_WINDOW_ID" in os.environ

    def open(self, window: Window) -> None:
        program = programs.locate("kitty", "kitty") or "kitty"
        programs.start([program, "--title", window.label, "--", *window.command])
