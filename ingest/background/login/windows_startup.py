"""Write scripts to the Startup folder of Windows, which needs no administrator."""

import os
import re

from cly.ingest.background.login.service import FileOnly, Launch
from cly.store.config.locations import home
from cly.store.errors import ClyError

_FOLDER = ("Microsoft", "Windows", "Start Menu", "Programs", "Startup")


class WindowsStartup(FileOnly):
    name = "windows-startup"
    platform = "win32"

    def path(self, name: str) -> str:
        roaming = os.environ.get("APPDATA") or os.path.join(home(), "AppData", "Roaming")
        return os.path.join(roaming, *_FOLDER, f"cly-{name}.cmd")

    def render(self, launch: Launch) -> bytes:
        # A login on Windows has the user's own PATH, which can be too long for a line of cmd.
        variables = (f"{k}={v}" for k, v in launch.environment.items() if k != "PATH")
        # A backslash before the closing quote would escape it.
        words = (_quoted(re.sub(r"(\\+)$", r"\1\1", word)) for word in launch.command)
        lines = [
            "@echo off",
            "setlocal DisableDelayedExpansion",
            "chcp 65001 >nul",
            *(f"set {_quoted(variable)}" for variable in variables),
            f'start "cly" /min {" ".join(words)}',
        ]
        return "".join(f"{line}\r\n" for line in lines).encode()

    def parse(self, content: bytes) -> Launch:
        text = content.decode().replace("%%", "%")
        words = re.findall(r'"([^"]*)"', text.partition('start "cly" /min')[2])
        command = tuple(re.sub(r"(\\+)\1$", r"\1", word) for word in words)
        return Launch("", "", command, dict(re.findall(r'(?m)^set "([^=]+)=([^"]*)"', text)))


def _quoted(word: str) -> str:
    if '"' in word:
        message = f"A Startup script cannot hold the double quote in {word!r}."
        raise ClyError(message, hint="Remove it and try again.", code="login-service-failed")
    return '"' + word.replace("%", "%%") + '"'
