"""Open windows in Ghostty. On macOS its executable opens none, so the application is asked."""

import os
import shlex

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window


class Ghostty(Terminal):
    name = "ghostty"

    def missing(self) -> str | None:
        if programs.is_mac():
            return None if programs.application("Ghostty") else "Ghostty.app is not installed"
        return programs.without_program("ghostty") or programs.without_display()

    def is_current(self) -> bool:
        return os.environ.get("TERM_PROGRAM") == "ghostty"

    def open(self, window: Window) -> None:
        title = f"--title={window.label}"
        if programs.is_mac():
            # A new instance would otherwise reopen every saved tab, and outlive its window.
            fresh = ["--window-save-state=never", "--quit-after-last-window-closed=true"]
            # One word, since it opens each argument that is a path as a document.
            command = f"--initial-command={shlex.join(window.command)}"
            programs.ask(["open", "-na", "Ghostty.app", "--args", *fresh, title, command])
        else:
            programs.start(["ghostty", title, "-e", *window.command])
