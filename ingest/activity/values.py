"""Take values out of records in which any field may be missing or of another type."""

from collections.abc import Iterator
from typing import Any

import msgspec

from cly.ingest.activity.extractor import Call, Usage
from cly.ingest.reader import ignore_damage
from cly.ingest.records import Records
from cly.store.system.times import stored_time

_OBJECTS = Records(dict[str, Any])
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "absolute_path")
_DIRECTORY_KEYS = ("workdir", "directory", "dir_path", "cwd")
_MOST_TOKENS = 10**10


def objects(page: bytes) -> list[dict[str, Any]]:
    return _OBJECTS.decode(page, ignore_damage)


def dig(value: object, *keys: str) -> object:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def word(value: object, *keys: str) -> str:
    found = dig(value, *keys)
    return found if isinstance(found, str) else ""


def number(value: object, *keys: str) -> int:
    found = dig(value, *keys)
    if isinstance(found, str) and found.isdecimal() and len(found) < 20:
        found = int(found)
    return int(found) if isinstance(found, int | float) and 0 < found < _MOST_TOKENS else 0


def items(value: object, *keys: str) -> Iterator[dict[str, Any]]:
    found = dig(value, *keys)
    return (item for item in (found if isinstance(found, list) else ()) if isinstance(item, dict))


def decoded(value: object) -> object:
    """Decode an object that was written as a string of JSON, and return anything else as it is."""
    if isinstance(value, str) and value.startswith("{"):
        try:
            return msgspec.json.decode(value)
        except (msgspec.MsgspecError, ValueError, RecursionError):
            pass
    return value


def flattened(content: object) -> str:
    """Return a result's text. Images and other blocks are only named."""
    if content is None or isinstance(content, str):
        return content or ""
    if isinstance(content, list):
        return "\n".join(
            block if isinstance(block, str) else word(block, "text") or f"[{word(block, 'type')}]"
            for block in content
        )
    return msgspec.json.encode(content).decode()


def gross_usage(
    identity: str, time: object, model: str, total: int, output: int, read: int = 0, write: int = 0
) -> Usage:
    """Return the usage for an agent whose `total` of input includes what was cached, if it can."""
    fresh = total - read - write if total >= read + write else total
    return Usage(identity, stored_time(time), model, fresh, output, read, write)


class Tools(msgspec.Struct, frozen=True):
    """This is an agent's names, in lower case, for the tools that run commands and change files."""

    shells: tuple[str, ...]
    editors: tuple[str, ...]
    pollers: tuple[str, ...] = ()

    def call(
        self, identity: object, time: object, name: object, arguments: object, directory: str = ""
    ) -> Call:
        tool, arguments = word(name) or "tool", decoded(arguments)
        kind, command = tool.lower(), None
        edits: tuple[str, ...] = ()
        if kind in self.shells:
            command = command_line(dig(arguments, "command") or dig(arguments, "cmd"))
            directory = _first(arguments, _DIRECTORY_KEYS) or directory
        elif kind in self.editors and word(arguments, "command") != "view":
            edits = _edited(arguments)
        return Call(
            word(identity),
            stored_time(time),
            tool,
            arguments,
            command,
            edits,
            directory or None,
            kind in self.pollers,
        )


def command_line(command: object) -> str:
    if not isinstance(command, list):
        return word(command)
    words = [word(each) for each in command]
    is_script = len(words) == 3 and words[1].lower() in ("-c", "-lc", "-command")
    return words[2] if is_script else " ".join(words)


def patch_of(arguments: object) -> str:
    """Return the text of an `apply_patch` call."""
    return word(arguments) or _first(arguments, ("input", "patch", "patchText"))


def _edited(arguments: object) -> tuple[str, ...]:
    # Readers use this module too, and every capture imports all of them.
    from cly.ingest.activity.shell import patched_files

    path = _first(arguments, _PATH_KEYS)
    return (path,) if path else tuple(patched_files(patch_of(arguments)))


def _first(arguments: object, keys: tuple[str, ...]) -> str:
    return next(filter(None, (word(arguments, key) for key in keys)), "")
