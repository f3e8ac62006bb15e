"""Open windows in Terminal.app. The script is fixed; the command reaches it as an argument."""

import os
import shlex

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window

_SCRIPT = """on run argv
    tell application "Terminal"
        do script (item 1 of argv)
        activate
    end tell
end run"""


class AppleTerminal(Terminal):
    name = "terminal"

    def missing(self) -> str | None:
        return None if programs.is_mac() else "Terminal.app exists only on macOS"

    def is_current(self) -> bool:
        return os.environ.get("TERM_PROGRAM") == "Apple_Terminal"

    def open(self, window: Window) -> None:
        programs.ask(["osascript", "-e", _SCRIPT, f"exec {shlex.join(window.command)}"])
