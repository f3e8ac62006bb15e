"""Open windows in the default X terminal, which takes xterm's options, or else in xterm."""

from cly.restore.terminals import programs
from cly.restore.terminals.terminal import Terminal, Window


class XTerminal(Terminal):
    name = "x-terminal-emulator"

    def missing(self) -> str | None:
        return programs.without_program(self._program()) or programs.without_display()

    def open(self, window: Window) -> None:
        programs.start([self._program(), "-T", window.label, "-e", *window.command])

    def _program(self) -> str:
        return "xterm" if programs.locate("xterm") and not programs.locate(self.name) else self.name
