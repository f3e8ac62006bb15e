"""Read the config file as plain tables, cheaply enough for the launcher, and edit it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cly.store.config.locations import config_path, state_home
from cly.store.config.original_file import is_line_config, parse_line_config
from cly.store.errors import ClyError, ConfigInvalid
from cly.store.system.encoding import decode_text

if TYPE_CHECKING:
    from tomlkit import TOMLDocument


def read_config() -> dict[str, object]:
    """Return the config file's tables, or none where there is no file.

    The original cly's file gives the profiles until the TOML file has a table of them.
    """
    path = toml_path()
    tables = _parse(path, _text(path))
    if "profiles" not in tables:
        original = path.removesuffix(".toml")
        text = _text(original) if original != path and os.path.isfile(original) else ""
        if is_line_config(text):
            tables["profiles"] = parse_line_config(original, text)
    return tables


def toml_path() -> str:
    """Return the file that cly edits.

    That is the config file, or one beside it if the config file is the original cly's.
    """
    path = config_path()
    return f"{path}.toml" if is_line_config(_text(path)) else path


@contextmanager
def editing_config() -> Iterator["TOMLDocument"]:
    """Yield the document, and save what the block changed. Comments, mode and symlink stay."""
    import tomlkit

    from cly.store.system.files import write_atomic
    from cly.store.system.locks import locked

    busy = ClyError("Another cly is changing the config file.", code="config-busy")
    with locked(os.path.join(state_home(), "config.lock"), wait=30, busy=busy):
        path = os.path.realpath(toml_path())
        before = _text(path)
        _parse(path, before)
        document = tomlkit.parse(before)
        yield document
        after = tomlkit.dumps(document)
        if after != before:
            _parse(path, after)
            mode = os.stat(path).st_mode & 0o777 if os.path.exists(path) else 0o600
            write_atomic(path, after.encode(), mode=mode)


def _text(path: str) -> str:
    try:
        with open(path, "rb") as file:
            return decode_text(file.read())
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise ConfigInvalid(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise ConfigInvalid(f"{path}: {error}.", hint="Save the file as UTF-8.") from None


def _parse(path: str, text: str) -> dict[str, object]:
    if not text:
        return {}

    import tomllib

    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigInvalid(f"{path}: {error}.", hint="Correct that line.") from None
