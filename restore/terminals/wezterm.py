"""Open a window in the running instance of WezTerm, or in a new one."""

import os

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window


class WezTerm(Terminal):
    name = "wezterm"

    def missing(self) -> str | None:
        return programs.without_program("wezterm", "WezTerm") or programs.without_display()

    def is_current(self) -> bool:
        return os.environ.get("TERM_PROGRAM") == "WezTerm"

    def open(self, window: Window) -> None:
        program = programs.locate("wezterm", "WezTerm") or "wezterm"
        programs.start([program, "start", "--", *window.command])
