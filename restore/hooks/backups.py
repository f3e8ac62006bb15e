"""Keep what each settings file was before cly's hooks went in, kept in the state folder."""

import hashlib
import json
import os

import msgspec

from cly.store.config.locations import state_home
from cly.store.errors import FormatTooNew
from cly.store.system.files import names_in, remove_file, write_atomic

_VERSION = 1


class Backup(msgspec.Struct, frozen=True):
    v: int
    agent: str
    path: str
    existed: bool
    folder_existed: bool


def backup_folder() -> str:
    return os.path.join(state_home(), "settings-backups")


def copy_path(path: str) -> str:
    return f"{_stem(path)}.backup"


def save(agent: str, path: str, content: bytes | None) -> None:
    """Save a backup. The copy goes first, so that a record always has one."""
    write_atomic(copy_path(path), content or b"")
    backup = Backup(
        _VERSION, agent, path, content is not None, os.path.isdir(os.path.dirname(path))
    )
    write_atomic(f"{_stem(path)}.json", json.dumps(msgspec.to_builtins(backup)).encode())


def load(path: str) -> tuple[Backup | None, bytes]:
    try:
        with open(copy_path(path), "rb") as file:
            return _read(f"{_stem(path)}.json"), file.read()
    except FileNotFoundError:
        return None, b""


def discard(path: str) -> None:
    for file in (f"{_stem(path)}.json", copy_path(path)):
        remove_file(file)


def every() -> list[Backup]:
    folder = backup_folder()
    names = sorted(names_in(folder))
    records = (_read(os.path.join(folder, name)) for name in names if name.endswith(".json"))
    return [record for record in records if record]


def _read(record: str) -> Backup | None:
    try:
        with open(record, "rb") as file:
            backup = msgspec.convert(json.loads(file.read()), Backup)
    except (FileNotFoundError, ValueError, msgspec.ValidationError):
        return None
    if backup.v > _VERSION:
        raise FormatTooNew(record, backup.v)
    return backup


def _stem(path: str) -> str:
    digest = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()
    return os.path.join(backup_folder(), digest[:16])
