"""Define what a login service is asked to run, and what it must provide."""

from typing import Protocol

from msgspec import Struct


class Launch(Struct, frozen=True):
    """This is a command that runs once at each login. What it leaves running must outlive it."""

    name: str
    description: str
    command: tuple[str, ...]
    environment: dict[str, str]


class LoginService(Protocol):
    """This is a system's way to run commands at login.

    Each service is one file that the system reads at login.
    """

    name: str
    platform: str

    def suits(self, *, graphical: bool) -> bool:
        """Tell whether to use it here, for a command that does or does not open windows."""

    def path(self, name: str) -> str: ...

    def render(self, launch: Launch) -> bytes: ...

    def parse(self, content: bytes) -> Launch:
        """Return the command and the variables that `render` wrote, or raise ValueError."""

    def register(self, name: str) -> None:
        """Tell the system of a file that was just written.

        This starts nothing, and can be repeated.
        """

    def unregister(self, name: str) -> None:
        """Tell the system that a file is about to be removed.

        This stops nothing, and can be repeated.
        """

    def is_registered(self, name: str) -> bool:
        """Tell whether the system will act on the file, given that it exists."""


class FileOnly:
    """This is the base of a service that needs nothing but its file."""

    def suits(self, *, graphical: bool) -> bool:
        return True

    def register(self, name: str) -> None:
        pass

    def unregister(self, name: str) -> None:
        pass

    def is_registered(self, name: str) -> bool:
        return True
