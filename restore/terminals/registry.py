"""List the terminals, and choose the one to use."""

import os
import sys

from cly.restore.terminals.alacritty import Alacritty
from cly.restore.terminals.apple_terminal import AppleTerminal
from cly.restore.terminals.ghostty import Ghostty
from cly.restore.terminals.gnome_terminal import GnomeTerminal
from cly.restore.terminals.iterm import ITerm
from cly.restore.terminals.kitty import Kitty
from cly.restore.terminals.konsole import Konsole
from cly.restore.terminals.template import Template, template
from cly.restore.terminals.terminal import Terminal
from cly.restore.terminals.tmux import Tmux
from cly.restore.terminals.wezterm import WezTerm
from cly.restore.terminals.windows_terminal import WindowsTerminal
from cly.restore.terminals.x_terminal import XTerminal
from cly.restore.terminals.zellij import Zellij
from cly.store.errors import ClyError, UsageError

# In order of preference, where cly is not running inside one of them.
_ALL: tuple[Terminal, ...] = (
    WindowsTerminal(),
    AppleTerminal(),
    ITerm(),
    Ghostty(),
    Kitty(),
    WezTerm(),
    Alacritty(),
    GnomeTerminal(),
    Konsole(),
    XTerminal(),
    Tmux(),
    Zellij(),
    Template(),
)
TERMINALS = {terminal.name: terminal for terminal in _ALL}
NAMES = tuple(TERMINALS)
_ALIASES = {"iterm2": "iterm", "terminal.app": "terminal", "windows-terminal": "wt"}
_ALIASES |= {"xterm": "x-terminal-emulator"}
_HINT = "Install tmux, choose a terminal with --terminal, or set CLY_LAUNCHER='myterm -e {cmd}'."


def choose_terminal(name: str | None = None, *, graphical: bool = False) -> Terminal:
    """Return the terminal that is named, configured or found, checked to be usable here.

    `graphical` is for a start at login, where nobody would see a detached session.
    """
    name = name or configured_terminal()
    if not name:
        return _detect(graphical)
    key = name.strip().lower()
    terminal = TERMINALS.get(_ALIASES.get(key, key))
    if not terminal:
        hint = f"Choose one of: {', '.join(NAMES)}."
        raise UsageError(f"cly knows no terminal {name!r}.", hint=hint, code="terminal-unknown")
    if cause := terminal.missing():
        message = f"The terminal {terminal.name} cannot be used: {cause}."
        raise ClyError(message, hint=_HINT, code="terminal-missing")
    return terminal


def configured_terminal() -> str:
    """Return what the environment asks for. cly's own variables come before the other spellings."""
    named = os.environ.get("CLY_TERMINAL")
    if template() and ("CLY_LAUNCHER" in os.environ or not named):
        return Template.name
    return os.environ.get("CLAUDE_BARDO_TERMINAL", "") if named is None else named


def _detect(graphical: bool) -> Terminal:
    # Elsewhere a program called wt is something else, or cannot run a Linux command.
    native = [each for each in _ALL if each.name != "wt" or sys.platform == "win32"]
    usable = [each for each in native if not each.missing()]
    if not usable:
        raise ClyError("No terminal was found.", hint=_HINT, code="terminal-missing")
    # A multiplexer runs inside a graphical terminal, so it is the nearer of two current ones.
    current = sorted((each for each in usable if each.is_current()), key=lambda t: t.graphical)
    return next((each for each in current if each.graphical or not graphical), usable[0])
