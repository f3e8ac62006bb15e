"""Open windows in iTerm. The script is fixed; the command reaches it as an argument."""

import os
import shlex

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window

_SCRIPT = """on run argv
    tell application id "com.googlecode.iterm2"
        create window with default profile command (item 1 of argv)
        activate
    end tell
end run"""


class ITerm(Terminal):
    name = "iterm"

    def missing(self) -> str | None:
        return None if programs.application("iTerm") else "iTerm.app is not installed"

    def is_current(self) -> bool:
        return os.environ.get("TERM_PROGRAM") == "iTerm.app"

    def open(self, window: Window) -> None:
        programs.ask(["osascript", "-e", _SCRIPT, shlex.join(window.command)])
