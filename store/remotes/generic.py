"""Any file system that fsspec knows, such as Google Cloud Storage and Azure."""

from pathlib import Path
from typing import Any

from cly.store.errors import ClyError, UsageError
from cly.store.remotes.address import Address
from cly.store.remotes.backend import Backend, Kind, Stored
from cly.store.remotes.errors import extra_missing, guess_kind

_EXTRAS = {"gs": "gcs", "gcs": "gcs", "az": "azure", "abfs": "azure", "abfss": "azure"}
_EXTRAS |= {"sftp": "sftp", "ssh": "sftp"}


class Generic(Backend):
    """Relies on the file system to make a file appear whole, as object stores do."""

    def __init__(self, address: Address) -> None:
        import fsspec

        try:
            self._kind = fsspec.get_filesystem_class(address.scheme)
        except ImportError as error:
            if address.scheme in _EXTRAS:
                raise extra_missing(_EXTRAS[address.scheme]) from None
            raise ClyError(f"{address}: {error}.", code="backend-missing") from None
        except ValueError:
            hint = "Use a folder, or an s3://, sftp://, gs:// or az:// URL."
            raise UsageError(f"{address.scheme}:// is no kind of store.", hint=hint) from None
        self._address = address
        self._root: str = self._kind._strip_protocol(address.full).rstrip("/")
        self._connection: Any = None

    @property
    def files(self) -> Any:
        if self._connection is None:
            self._connection = self.connect()
        return self._connection

    def connect(self) -> Any:
        options = self._kind._get_kwargs_from_urls(self._address.full)
        return self._kind(**options, use_listings_cache=False, skip_instance_cache=True)

    def path(self, key: str) -> str:
        return f"{self._root}/{key}".rstrip("/") or "/"

    def list(self, folder: str) -> list[Stored]:
        found = self.files.find(self.path(folder), detail=True, on_error="raise")
        prefix = self._root.strip("/")
        return [
            Stored(name.lstrip("/").removeprefix(prefix).lstrip("/"), int(facts["size"]))
            for name, facts in found.items()
            if facts["type"] == "file"
        ]

    def children(self, folder: str) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {"file": "file", "directory": "folder"}
        return {
            facts["name"].rstrip("/").rpartition("/")[2]: kinds.get(facts["type"], "other")
            for facts in self.files.ls(self.path(folder), detail=True)
            if facts["name"].strip("/") != self.path(folder).strip("/")
        }

    def size(self, key: str) -> int:
        return int(self.files.size(self.path(key)))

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
        """An object store has none, and would make a bucket."""
        if self._address.scheme not in _EXTRAS:
            self.files.makedirs(self.path(key.rpartition("/")[0]), exist_ok=True)

    def classify(self, error: Exception) -> type[ClyError] | None:
        return guess_kind(error)

    def reset(self) -> None:
        self._connection = None
