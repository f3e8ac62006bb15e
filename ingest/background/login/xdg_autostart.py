"""Write XDG autostart entries, which desktops on Linux and the BSDs run."""

import os
import re
from itertools import takewhile

from cly.ingest.background.login.service import FileOnly, Launch
from cly.store.config.locations import config_home


class XdgAutostart(FileOnly):
    name = "xdg-autostart"
    platform = "linux"

    def path(self, name: str) -> str:
        return os.path.join(os.path.dirname(config_home()), "autostart", f"cly-{name}.desktop")

    def render(self, launch: Launch) -> bytes:
        variables = (f"{name}={value}" for name, value in launch.environment.items())
        lines = [
            "[Desktop Entry]",
            "Type=Application",
            f"Name={launch.description}",
            f"Exec=env {' '.join(map(_quoted, (*variables, *launch.command)))}",
            "Terminal=false",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def parse(self, content: bytes) -> Launch:
        line = "".join(re.findall(r"(?m)^Exec=(.*)", os.fsdecode(content))).replace("\\\\", "\\")
        quoted = re.findall(r'"((?:[^"\\]|\\.)*)"', line.replace("%%", "%"))
        words = [re.sub(r"\\(.)", r"\1", word) for word in quoted]
        variables = list(takewhile(re.compile(r"\w+=").match, words))
        environment = dict(each.split("=", 1) for each in variables)
        return Launch("", "", tuple(words[len(variables) :]), environment)

    def is_registered(self, name: str) -> bool:
        """Tell whether the entry is switched on.

        A desktop's settings switch an entry off by editing it.
        """
        with open(self.path(name), "rb") as file:
            lines = {line.strip() for line in file}
        return not lines & {b"Hidden=true", b"X-GNOME-Autostart-enabled=false"}


def _quoted(word: str) -> str:
    """Quote a word once as an argument, and escape it once more as a value of the file."""
    argument = re.sub(r'(["`$\\])', r"\\\1", word).replace("%", "%%")
    return '"' + argument.replace("\\", "\\\\") + '"'
