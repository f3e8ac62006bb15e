"""Open tabs in one window of Windows Terminal, which has its own environment, not the caller's."""

import os

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window


class WindowsTerminal(Terminal):
    name = "wt"

    def missing(self) -> str | None:
        return programs.without_program("wt")

    def is_current(self) -> bool:
        return "WT_SESSION" in os.environ and os.name == "nt"

    def open(self, window: Window) -> None:
        tab = ["-w", "cly", "new-tab", "--reloadEnvironment", "--title", window.label]
        # wt starts another subcommand at any semicolon, even inside a word.
        words = [word.replace(";", "\\;") for word in window.command]
        programs.ask(["wt", *tab, "--", *words])
