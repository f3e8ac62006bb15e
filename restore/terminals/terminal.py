"""Define the contract between cly and a terminal."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

_LONGEST_TITLE = 40


class Window(NamedTuple):
    """This says what to open. It may inherit neither the caller's environment nor its directory."""

    title: str
    command: Sequence[str]

    @property
    def label(self) -> str:
        """Return the title without anything that a terminal could read as an option or a format."""
        plain = " ".join(re.sub(r"[^\w.-]", " ", self.title).split())
        return plain.lstrip("-. ")[:_LONGEST_TITLE].rstrip() or "cly"


class Terminal(Protocol):
    name: str
    graphical: bool = True  # its windows show by themselves, with nothing to attach

    def missing(self) -> str | None:
        """Why it cannot open a window here, or None. Starts nothing."""

    def is_current(self) -> bool:
        """Return whether cly is running inside it."""
        return False

    def open(self, window: Window) -> None:
        """Run the command, each word intact, in a window that outlives the caller.

        Returns without waiting for the command. Raises ClyError `terminal-failed`.
        """

    def advice(self) -> str:
        """Return how to reach the windows, where they are not already on the screen."""
        return ""
