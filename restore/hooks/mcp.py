"""Register `cly mcp` in an agent's settings, and take it out again byte for byte."""

import hashlib
import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from glob import escape, glob
from importlib import import_module
from typing import NamedTuple

import msgspec

from cly.ingest.agents.catalog import CATALOG
from cly.restore.agents.registry import client_for
from cly.restore.hooks import jsonc
from cly.restore.hooks.hook_files import HookFile
from cly.restore.hooks.installation import SettingsEdit, hook_command, plan_edit, write_edit
from cly.restore.hooks.settings_text import SettingsText, root_of, setting
from cly.store.config.locations import state_home
from cly.store.errors import ClyError
from cly.store.system.files import write_atomic

_NAME = "cly"


class McpFile(NamedTuple):
    """This says where and how an agent lists its servers.

    The file is TOML, or JSON with comments.
    """

    path: Callable[[str], str]  # given the agent's store
    table: str = "mcpServers"
    entry: Callable[[list[str]], dict[str, object]] = lambda words: {
        "command": words[0],
        "args": words[1:],
    }


class _Registration(msgspec.Struct, frozen=True):
    """This says how to undo an edit.

    Settings may hold keys, so only the replaced bytes are kept.
    """

    agent: str
    path: str
    existed: bool
    folder_existed: bool
    digest: str  # of the file after the edit
    start: int
    end: int
    replaced: bytes


def register(agent: str, *, dry_run: bool) -> SettingsEdit:
    """Add the server, unless the agent has one of that name. A refusal is in the result."""
    path = _file_of(agent).path(client_for(agent).store(os.environ))
    change = plan_edit(HookFile(agent, path), _adding)
    if dry_run or change.action != "added":
        return change
    before, after = change.before or b"", change.after or b""
    start = len(os.path.commonprefix([before, after]))  # noqa: RUF071
    tail = len(os.path.commonprefix([before[start:][::-1], after[start:][::-1]]))  # noqa: RUF071
    facts = (change.before is not None, os.path.isdir(os.path.dirname(path)), _digest(after))
    replaced = before[start : len(before) - tail]
    record = _Registration(agent, path, *facts, start, len(after) - tail, replaced)
    write_atomic(_record_path(path), msgspec.json.encode(record))
    return write_edit(change)


def unregister_all(*, dry_run: bool) -> list[SettingsEdit]:
    """Take the server out wherever cly put it. One that the user added stays."""
    changes = []
    for record in _records():
        change = plan_edit(HookFile(record.agent, record.path), _removing(record))
        if not dry_run and change.action == "removed":
            change = write_edit(change)
        if not (dry_run or change.problem):
            os.unlink(_record_path(record.path))
            if not record.folder_existed:
                with suppress(OSError):
                    os.rmdir(os.path.dirname(record.path))
        changes.append(change)
    return changes


def registered_agents() -> list[str]:
    return sorted({record.agent for record in _records()})


def _adding(file: HookFile, before: bytes | None) -> SettingsEdit:
    form, text = _file_of(file.agent), SettingsText.of(before or b"")
    if _has_server(file, text):
        return SettingsEdit(file, "unchanged", before, before)
    entry = form.entry([*shlex.split(hook_command(file.agent))[:-2], "mcp"])
    body, newline = text.body, jsonc.newline_of(text.body)
    if file.path.endswith(".toml"):
        import tomlkit

        table = tomlkit.dumps({form.table: {_NAME: entry}}).replace("\n", newline)
        body += newline * bool(body) + table
        _parse_toml(file, body)  # An inline table of servers cannot be extended so.
    else:
        body += f"{newline * bool(body.strip())}{{}}{newline}" * jsonc.is_blank(body)
        root = root_of(body)
        if not (servers := root.get(form.table)):
            body = jsonc.append(body, root, form.table, {_NAME: entry})
        elif servers.kind == "{":
            body = jsonc.append(body, servers, _NAME, entry)
        else:
            raise jsonc.Malformed(body, servers.start, f'"{form.table}" must be an object')
    return SettingsEdit(file, "added", before, text.holding(body))


def _removing(record: _Registration) -> Callable[[HookFile, bytes | None], SettingsEdit]:
    def edit(file: HookFile, before: bytes | None) -> SettingsEdit:
        if before is None or not _has_server(file, text := SettingsText.of(before)):
            return SettingsEdit(file, "unchanged", before, before)
        if _digest(before) != record.digest:
            return SettingsEdit(file, "removed", before, text.holding(_without(file, text.body)))
        original = before[: record.start] + record.replaced + before[record.end :]
        return SettingsEdit(file, "removed", before, original if record.existed else None)

    return edit


def _without(file: HookFile, body: str) -> str:
    """Remove the server from a file that has changed since it was added."""
    name = _file_of(file.agent).table
    if file.path.endswith(".toml"):
        import tomlkit

        try:
            document = tomlkit.parse(body)
        except ValueError as error:
            raise _invalid(file, error) from None
        del document[name][_NAME]
        return tomlkit.dumps(document)
    root = root_of(body)
    servers = root.get(name)
    assert servers
    ours = servers.get(_NAME)
    assert ours
    return jsonc.remove(body, *((servers, ours) if len(servers.items) > 1 else (root, servers)))


def _has_server(file: HookFile, text: SettingsText) -> bool:
    name = _file_of(file.agent).table
    if file.path.endswith(".toml"):
        servers = _parse_toml(file, text.body).get(name)
    else:
        servers = setting(text.holding(text.body), name)
    return isinstance(servers, dict) and _NAME in servers


def _parse_toml(file: HookFile, body: str) -> dict[str, object]:
    import tomlkit

    try:
        return tomlkit.parse(body).unwrap()
    except (ValueError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
        raise _invalid(file, error) from None


def _invalid(file: HookFile, error: Exception) -> ClyError:
    hint = "Correct that, or edit the server there by hand. The file was not changed."
    return ClyError(f"{file.path}: {error}.", hint=hint, code="settings-invalid")


def _file_of(agent: str) -> McpFile:
    form: McpFile = import_module(f"cly.restore.agents.{CATALOG[agent].folder}.mcp").FILE
    return form


def _records() -> list[_Registration]:
    records = []
    for path in sorted(glob(os.path.join(escape(state_home()), "mcp", "*.json"))):
        with open(path, "rb") as file, suppress(ValueError):
            records.append(msgspec.json.decode(file.read(), type=_Registration))
    return records


def _record_path(path: str) -> str:
    return os.path.join(state_home(), "mcp", f"{_digest(os.fsencode(path))[:16]}.json")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
