"""Read a settings file of an agent's, which a restore consults and never writes."""

from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from cly.store.system.encoding import decode_text

T = TypeVar("T")


class Settings(NamedTuple, Generic[T]):
    values: T
    problem: str = ""  # why a file that exists gave no values


def read_settings(path: Path, parse: Callable[[str], T], empty: T) -> Settings[T]:
    try:
        return Settings(parse(decode_text(path.read_bytes())))
    except FileNotFoundError:
        return Settings(empty)
    except (OSError, ValueError, RecursionError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        return Settings(empty, f"{path} cannot be read ({cause})")
