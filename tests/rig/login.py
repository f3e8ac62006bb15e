"""Login services without a login: a fake systemctl, and running what a service file says."""

import os
import re
import shlex
from pathlib import Path

_SYSTEMCTL = """#!/bin/sh
echo "$*" >> {calls}
[ -e {folder}/"refuse-$2" ] || [ -e {folder}/refuse-all ] && echo "Failed to connect to bus" >&2 && exit 1
units="${{XDG_CONFIG_HOME:-$HOME/.config}}/systemd/user"
case "$2" in
enable) mkdir -p "$units/default.target.wants" && ln -sf "$units/$3" "$units/default.target.wants/$3" ;;
disable) rm -f "$units/default.target.wants/$3" ;;
is-enabled) [ -e "$units/default.target.wants/$3" ] ;;
esac
"""  # noqa: E501


class FakeSystemctl:
    """First on the home's PATH. With `available=False` it fails as it does without systemd."""

    def __init__(self, home, available=True):
        self._folder = home.path.with_name(f"{home.path.name}-systemctl")
        self._folder.mkdir(exist_ok=True)
        self._calls = self._folder / "calls"
        self._calls.touch()
        program = self._folder / "systemctl"
        paths = {"calls": self._calls, "folder": self._folder}
        program.write_text(_SYSTEMCTL.format(**{k: shlex.quote(str(v)) for k, v in paths.items()}))
        program.chmod(0o755)
        home.env["PATH"] = os.pathsep.join([str(self._folder), home.env["PATH"]])
        if not available:
            self.refuse("all")

    def refuse(self, verb):
        (self._folder / f"refuse-{verb}").touch()

    def calls(self):
        return self._calls.read_text().splitlines()


def login_command(path):
    """The command and the variables in a systemd unit or a .desktop file."""
    text = Path(path).read_text().replace("%%", "%")
    if str(path).endswith(".desktop"):
        line = re.search(r"^Exec=(.*)", text, re.M)[1].replace("\\\\", "\\")
        words = re.findall(r'"((?:[^"\\]|\\.)*)"', line)
        return ["env", *(re.sub(r"\\(.)", r"\1", word) for word in words)], {}
    variables = (shlex.split(value)[0] for value in re.findall(r"^Environment=(.*)", text, re.M))
    command = shlex.split(re.search(r"^ExecStart=(.*)", text, re.M)[1].replace("$$", "$"))
    return command, dict(variable.split("=", 1) for variable in variables)


def run_login(home, path):
    command, variables = login_command(path)
    return home.run(*command, env=variables)
