"""Define what one kind of store must do. `Storage` adds retries and turns failures into errors."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from cly.store.errors import ClyError

Kind = Literal["file", "folder", "other"]


class Stored(NamedTuple):
    key: str  # relative to the store, with slashes
    size: int


class Backend(Protocol):
    """A backend provides the file operations of one kind of store.

    Every call may be repeated. A missing file raises FileNotFoundError.
    """

    concurrency: int = 1  # how many threads may call it at once

    def list(self, folder: str) -> list[Stored]:
        """Return every file at any depth below `folder`, which may be "" or absent."""

    def children(self, folder: str) -> dict[str, Kind]:
        """Return the names directly in `folder`. A link is "other"."""

    def size(self, key: str) -> int: ...

    def read(self, key: str, most: int) -> bytes:
        """Return the first `most` bytes."""

    def download(self, key: str, path: Path) -> None: ...

    def write(self, key: str, data: bytes) -> None:
        """Make the whole file appear at once, with its folders, as `upload` does too."""

    def upload(self, key: str, path: Path) -> None: ...

    def delete(self, key: str) -> None: ...

    def refresh(self) -> None:
        """Forget what was read, in a store that reads all of its names at once."""
        return

    def gathering(self) -> AbstractContextManager[None]:
        """Return a block in which changes may wait for `flush`. Its end drops those that wait."""
        return nullcontext()

    def flush(self) -> None:
        return

    def classify(self, error: Exception) -> type[ClyError] | None:
        """Return the kind of a failure, or None for one that is not the store's."""

    def reset(self) -> None:
        """Drop the connection. The next call makes a new one."""
