"""Keep a store on any file system that fsspec knows. The other backends build on this one."""

from pathlib import Path
from threading import Lock
from typing import Any

from cly.store.errors import ClyError, UsageError
from cly.store.remotes.address import Address
from cly.store.remotes.backend import Backend, Kind, Stored
from cly.store.remotes.errors import guess_kind

_KINDS: dict[str, Kind] = {"file": "file", "directory": "folder"}
# A cached listing would hide what another device has written since.
UNCACHED = {"use_listings_cache": False, "skip_instance_cache": True}


class Generic(Backend):
    """This backend keeps its files on an fsspec file system.

    It relies on the file system to make a file appear whole, as object stores do.
    """

    def __init__(self, address: Address) -> None:
        self._address = address
        self._kind = self.load()
        self._root: str = self._kind._strip_protocol(address.full).rstrip("/")
        self._connection: Any = None
        self._connecting = Lock()

    def load(self) -> Any:
        """Return the file system's class, or say what must be installed."""
        import fsspec

        try:
            return fsspec.get_filesystem_class(self._address.scheme)
        except ImportError as error:
            raise ClyError(f"{self._address}: {error}.", code="backend-missing") from None
        except ValueError:
            hint = "Use a folder, a git repository, or an s3://, sftp://, gs:// or az:// URL."
            raise UsageError(f"{self._address.scheme}:// is no kind of store.", hint=hint) from None

    def connect(self) -> Any:
        return self._kind(**self._kind._get_kwargs_from_urls(self._address.full), **UNCACHED)

    @property
    def files(self) -> Any:
        with self._connecting:
            if self._connection is None:
                self._connection = self.connect()
            return self._connection

    def path(self, key: str) -> str:
        return f"{self._root}/{key}".rstrip("/") or "/"

    def find(self, folder: str) -> dict[str, Any]:
        """Return fsspec's facts about each file below `folder`, by its path."""
        return dict(self.files.find(self.path(folder), detail=True, on_error="raise"))

    def list(self, folder: str) -> list[Stored]:
        prefix = self._root.strip("/")
        return [
            Stored(name.lstrip("/").removeprefix(prefix).lstrip("/"), int(facts["size"]))
            for name, facts in self.find(folder).items()
            if facts["type"] == "file" and not name.endswith("/")
        ]

    def walk(self, folder: str) -> dict[str, Any]:
        """Do what `find` does, a folder at a time.

        fsspec's own walk ends at the first folder that vanishes, or else hides every error.
        """
        found: dict[str, Any] = {}
        try:
            entries = self.files.ls(self.path(folder), detail=True)
        except FileNotFoundError:
            return {}
        for facts in entries:
            if facts["type"] == "directory":
                found |= self.walk(f"{folder}/{_name_of(facts)}".lstrip("/"))
            else:
                found[facts["name"]] = facts
        return found

    def children(self, folder: str) -> dict[str, Kind]:
        return {
            _name_of(facts): _KINDS.get(facts["type"], "other")
            for facts in self.files.ls(self.path(folder), detail=True)
            if facts["name"].strip("/") != self.path(folder).strip("/")
        }

    def size(self, key: str) -> int:
        facts = self.files.info(self.path(key))
        if facts["type"] != "file":
            raise FileNotFoundError(key)
        return int(facts["size"])

    def read(self, key: str, most: int) -> bytes:
        with self.files.open(self.path(key), "rb") as file:
            return bytes(file.read(most))

    def download(self, key: str, path: Path) -> None:
        self.files.get_file(self.path(key), str(path))

    def write(self, key: str, data: bytes) -> None:
        self.make_folders(key)
        self.files.pipe_file(self.path(key), data)

    def upload(self, key: str, path: Path) -> None:
        self.make_folders(key)
        self.files.put_file(str(path), self.path(key))

    def delete(self, key: str) -> None:
        self.files.rm_file(self.path(key))

    def make_folders(self, key: str) -> None:
        self.files.makedirs(self.path(key.rpartition("/")[0]), exist_ok=True)

    def classify(self, error: Exception) -> type[ClyError] | None:
        return guess_kind(error)

    def reset(self) -> None:
        self._connection = None


def _name_of(facts: dict[str, Any]) -> str:
    return str(facts["name"]).rstrip("/").rpartition("/")[2]
