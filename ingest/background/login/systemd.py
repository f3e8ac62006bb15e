"""Write systemd user units."""

import os

from cly.ingest.background.login.service import Launch
from cly.store.config.locations import config_home
from cly.store.errors import ClyError


class Systemd:
    name = "systemd"
    platform = "linux"

    def suits(self, *, graphical: bool) -> bool:
        # A unit may start before the display, and many desktops never reach the graphical target.
        on_desktop = os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
        return not (graphical and on_desktop) and _systemctl("show-environment") is None

    def path(self, name: str) -> str:
        return os.path.join(os.path.dirname(config_home()), "systemd", "user", _unit(name))

    def render(self, launch: Launch) -> bytes:
        program, *arguments = launch.command
        words = [program, *(argument.replace("$", "$$") for argument in arguments)]
        lines = [
            "[Unit]",
            f"Description={launch.description.replace('%', '%%')}",
            "",
            "[Service]",
            "Type=simple",
            "RemainAfterExit=yes",
            *(f"Environment={_quoted(f'{k}={v}')}" for k, v in launch.environment.items()),
            f"ExecStart={' '.join(map(_quoted, words))}",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def parse(self, content: bytes) -> Launch:
        import shlex

        values: dict[str, list[str]] = {"Environment": [], "ExecStart": []}
        for line in os.fsdecode(content).replace("%%", "%").splitlines():
            key, _, value = line.partition("=")
            if key in values:
                values[key] += shlex.split(value)
        command = tuple(word.replace("$$", "$") for word in values["ExecStart"])
        return Launch("", "", command, dict(each.split("=", 1) for each in values["Environment"]))

    def register(self, name: str) -> None:
        if failure := _systemctl("daemon-reload") or _systemctl("enable", _unit(name)):
            raise ClyError(
                f"systemctl could not enable {_unit(name)}: {failure}",
                hint="Check that `systemctl --user status` works in this session.",
                code="login-service-failed",
            )

    def unregister(self, name: str) -> None:
        # Where no user manager answers, as over some SSH logins, removing the link does the same.
        _systemctl("disable", _unit(name))
        if os.path.islink(self._link(name)):
            os.unlink(self._link(name))

    def is_registered(self, name: str) -> bool:
        return os.path.islink(self._link(name)) or _systemctl("is-enabled", _unit(name)) is None

    def _link(self, name: str) -> str:
        return os.path.join(os.path.dirname(self.path(name)), "default.target.wants", _unit(name))


def _unit(name: str) -> str:
    return f"cly-{name}.service"


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _systemctl(*arguments: str) -> str | None:
    """Return None on success, and else the cause."""
    import subprocess

    command = ["systemctl", "--user", *arguments]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=30)
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    cause = done.stderr.decode(errors="replace").strip() or f"status {done.returncode}"
    return cause if done.returncode else None
