"""Open Zellij panes in the current session, or else in a background session of cly's."""

import os

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window
from cly.store.errors import ClyError

_SESSION = "cly"


class Zellij(Terminal):
    name = "zellij"
    graphical = False

    def missing(self) -> str | None:
        return programs.without_program("zellij")

    def is_current(self) -> bool:
        return "ZELLIJ" in os.environ

    def open(self, window: Window) -> None:
        pane = ["run", "--close-on-exit", "--name", window.label, "--", *window.command]
        if self.is_current():
            programs.ask(["zellij", *pane])
            return
        try:
            programs.ask(["zellij", "attach", "--create-background", _SESSION])
        except ClyError as error:
            if "already exists" not in error.message:
                raise
        programs.ask(["zellij", "--session", _SESSION, *pane])

    def advice(self) -> str:
        return "" if self.is_current() else f"Attach with `zellij attach {_SESSION}`."
