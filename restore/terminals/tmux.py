"""Open tmux windows in the current session, or else in a detached session of cly's."""

import os
import shlex

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window
from cly.store.errors import ClyError

_SESSION = "cly"


class Tmux(Terminal):
    name = "tmux"
    graphical = False

    def missing(self) -> str | None:
        return programs.without_program("tmux")

    def is_current(self) -> bool:
        return bool(os.environ.get("TMUX"))

    def open(self, window: Window) -> None:
        contents = ["-d", "-n", window.label, "--", *_words(window)]
        if self.is_current():
            programs.ask(["tmux", "new-window", *contents])
            return
        try:
            programs.ask(["tmux", "new-session", "-s", _SESSION, *contents])
        except ClyError as error:
            if "duplicate session" not in error.message:
                raise
            programs.ask(["tmux", "new-window", "-t", f"={_SESSION}:", *contents])

    def advice(self) -> str:
        return "" if self.is_current() else f"Attach with `tmux attach -t {_SESSION}`."


def _words(window: Window) -> list[str]:
    # tmux hands a lone word to a shell, and ends its own command at a trailing semicolon.
    if len(window.command) == 1:
        return [shlex.quote(window.command[0])]
    return [word[:-1] + "\\;" if word.endswith(";") else word for word in window.command]
