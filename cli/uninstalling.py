"""Remove what setup made besides the hooks, and list what each kind of uninstall leaves."""

import os
from contextlib import suppress

from msgspec import Struct

from cly.cli.text import Line, count, short_path
from cly.ingest.background import service
from cly.restore.hooks import mcp
from cly.restore.hooks.briefing import remove_brief
from cly.store.config.file import toml_path
from cly.store.config.locations import config_home, library_home, state_home
from cly.store.errors import ClyError
from cly.store.remotes.address import Address
from cly.store.remotes.settings import configured_remotes
from cly.store.system.detached import running_detached

_FINISH_SECONDS = 10


class Removal(Struct):
    files: list[str] = []
    lines: list[Line] = []
    failure: ClyError | None = None


def remove_all_but_hooks(*, dry_run: bool) -> Removal:
    """Undo setup's steps in reverse, since a file may hold both the MCP server and the hooks."""
    removal = Removal(service.login_files())
    if service.is_running():
        removal.lines.append(f"{'Would stop' if dry_run else 'Stopped'} the background service.")
    try:
        service.remove(dry_run=dry_run)
    except ClyError as error:
        removal.failure = error
    verb = "Would remove" if dry_run else "Removed"
    removal.lines += [f"{verb} the brief for {agent}." for agent in remove_brief(dry_run=dry_run)]
    for change in mcp.unregister_all(dry_run=dry_run):
        removal.failure = removal.failure or change.problem
        if change.action == "removed":
            removal.lines.append(f"{verb} the MCP server from {short_path(change.file.path)}")
    return removal


def end_detached(*, dry_run: bool) -> list[Line]:
    """Let each background capture and upkeep finish, and stop one that takes long, as is safe."""
    if dry_run:
        running = len(running_detached(state_home()))
        return [f"Would end {count(running, 'background task')}."] if running else []
    lines: list[Line] = []
    while found := running_detached(state_home()):  # A capture may start upkeep as it ends.
        task = f"a background task (process {found[0].pid})"
        if found[0].has_ended_within(_FINISH_SECONDS):
            lines.append(f"Waited for {task} to finish.")
        elif found[0].stop(_FINISH_SECONDS):
            lines.append(f"Stopped {task}. `cly capture` and `cly gc` do what it left undone.")
        else:
            hint = "Run the command again in a moment."
            raise ClyError(f"cly could not stop {task}.", hint=hint, code="worker-failed")
    return lines


def parts_left() -> list[str]:
    left = ["the background service, which is running"] if service.is_running() else []
    left += [f"the login file {short_path(path)}" for path in service.login_files()]
    return left + [f"the MCP server in the settings of {each}" for each in mcp.registered_agents()]


def data_left() -> list[str]:
    places = {
        "the library": library_home(),
        "the keys": os.path.join(config_home(), "keys"),
        "the config file": toml_path(),
        "this machine's logs and records": state_home(),
    }
    left = [f"{what}: {short_path(path)}" for what, path in places.items() if os.path.exists(path)]
    with suppress(ClyError):  # A broken config file has been reported already.
        for name, remote in configured_remotes().items():
            key = f", with the key {short_path(remote.key)}" if remote.key else ""
            left.append(f"the remote {name}: {short_path(str(Address(remote.url)))}{key}")
    return left
