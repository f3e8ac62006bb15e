"""Decide what `install` and `uninstall` do to each settings file, and do it."""

import os
import shutil
import stat
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal

from msgspec import Struct, structs

from cly.restore.brief.consent import withdraw_consent
from cly.restore.hooks import backups
from cly.restore.hooks.hook_files import HookFile
from cly.restore.hooks.jsonc import Malformed
from cly.restore.hooks.settings_text import installed, with_hooks, without_hooks
from cly.store.errors import ClyError, is_disk_full
from cly.store.system.files import replacing
from cly.store.system.own_command import own_command, shell_line

Action = Literal["added", "updated", "removed", "unchanged", "refused"]


class SettingsEdit(Struct, frozen=True):
    file: HookFile
    action: Action
    before: bytes | None = None  # None where there is no file
    after: bytes | None = None
    problem: ClyError | None = None


def hook_command(agent: str) -> str:
    """Return the command that the agent's hooks run.

    It goes through the link on the PATH where there is one, as an upgrade moves only its target.
    """
    command, link = own_command(), shutil.which("cly")
    if link and len(command) == 1 and os.path.samefile(link, command[0]):
        command = [os.path.abspath(link)]
    return shell_line([*command, "hook", agent])


def plan_install(hook_files: Sequence[HookFile]) -> list[SettingsEdit]:
    return [plan_edit(file, _adding) for file in hook_files]


def plan_uninstall(hook_files: Sequence[HookFile]) -> list[SettingsEdit]:
    return [plan_edit(file, _removing) for file in hook_files]


def carry_out(change: SettingsEdit) -> SettingsEdit:
    """Return the change, or its refusal. One file's trouble does not stop the others."""
    file = change.file
    try:
        if change.action == "added":
            backups.save(file.agent, file.path, change.before)
        if change.action in ("added", "updated", "removed"):
            _write(change)
        if change.action != "refused" and not installed(change.after or b""):
            backups.discard(file.path)
            withdraw_consent(file.agent)
    except ClyError as error:
        return structs.replace(change, action="refused", problem=error)
    except OSError as error:
        if is_disk_full(error):
            raise
        return structs.replace(change, action="refused", problem=_unwritable(file, error.strerror))
    return change


def write_edit(change: SettingsEdit) -> SettingsEdit:
    """Write an edit that concerns no hook, and return it or its refusal."""
    try:
        _write(change)
    except (ClyError, OSError) as error:
        problem = error if isinstance(error, ClyError) else _unwritable(change.file, error.strerror)
        return structs.replace(change, action="refused", problem=problem)
    return change


def read_settings(path: str) -> bytes | None:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise OSError(0, "it is not a file")
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
    except OSError as error:
        hint = "Check the path and its permissions."
        message = f"Cannot read {path}: {error.strerror}."
        raise ClyError(message, hint=hint, code="settings-unreadable") from None


def plan_edit(
    file: HookFile, edit: Callable[[HookFile, bytes | None], SettingsEdit]
) -> SettingsEdit:
    try:
        change = edit(file, read_settings(file.path))
        if change.after == change.before:
            return structs.replace(change, action="unchanged")
        if change.before is not None and not os.access(file.path, os.W_OK):
            raise _unwritable(file, "it is read-only")
        return change
    except Malformed as error:
        hint = "Correct that place and run the command again. The file was not changed."
        problem = ClyError(f"{file.path}, {error}.", hint=hint, code="settings-invalid")
        return SettingsEdit(file, "refused", problem=problem)
    except ClyError as error:
        return SettingsEdit(file, "refused", problem=error)


def _adding(file: HookFile, before: bytes | None) -> SettingsEdit:
    action: Action = "updated" if installed(before or b"") else "added"
    return SettingsEdit(file, action, before, with_hooks(before or b"", hook_command(file.agent)))


def _removing(file: HookFile, before: bytes | None) -> SettingsEdit:
    if before is None or not installed(before):
        return SettingsEdit(file, "unchanged", before, before)
    backup, original = backups.load(file.path)
    after = without_hooks(before, original)
    is_ours_alone = backup and not backup.existed and after == original
    return SettingsEdit(file, "removed", before, None if is_ours_alone else after)


def _write(change: SettingsEdit) -> None:
    """Write to the target of a link, keeping its mode and owner."""
    path = os.path.realpath(change.file.path)
    if change.after is None:
        _require_unchanged(change)
        backup, _ = backups.load(change.file.path)
        os.unlink(path)
        if backup and not backup.folder_existed:
            with suppress(OSError):
                os.rmdir(os.path.dirname(path))
        return
    status = None if change.before is None else os.stat(path)
    with replacing(path) as out:
        out.write(change.after)
        if status and os.name != "nt":
            with suppress(PermissionError):
                os.fchown(out.fileno(), status.st_uid, status.st_gid)
            os.fchmod(out.fileno(), stat.S_IMODE(status.st_mode))
        _require_unchanged(change)


def _require_unchanged(change: SettingsEdit) -> None:
    if read_settings(change.file.path) != change.before:
        message = f"{change.file.path} changed while cly was editing it."
        raise ClyError(message, hint="Run the command again.", code="settings-changed")


def _unwritable(file: HookFile, cause: str | None) -> ClyError:
    return ClyError(
        f"Cannot write {file.path}: {cause}.",
        hint="Make it writable, or add by hand the hooks that docs/recovery.md shows.",
        code="settings-unwritable",
    )
