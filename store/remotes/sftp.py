"""SFTP, by the user's own ~/.ssh: its config, keys, agent and known hosts."""

import logging
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from cly.store.errors import ClyError, UsageError
from cly.store.remotes.address import Address
from cly.store.remotes.backend import Kind, Stored, kind_of_mode
from cly.store.remotes.errors import StoreDenied, StoreFailed, StoreUnreachable
from cly.store.remotes.generic import Generic

_ANSWER_SECONDS = 8
_STALL_SECONDS = 60


class Sftp(Generic):
    """Connects by itself, because fsspec's class accepts any host key and reads no config."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        try:
            self._url = urlsplit(address.full)
            self._host, self._port = self._url.hostname or "", self._url.port
        except ValueError:
            self._host = ""
        if not self._host:
            raise UsageError("Write an SFTP store as sftp://USER@HOST:PORT/PATH.")
        path = unquote(self._url.path)
        self._root = "." + path[2:] if f"{path}/".startswith("/~/") else path
        self._client: Any = None
        self._folders: set[str] = set()

    def connect(self) -> Any:
        import paramiko

        logging.getLogger("paramiko").addHandler(logging.NullHandler())
        config = Path.home() / ".ssh/config"
        parsed = paramiko.SSHConfig.from_path(config) if config.exists() else paramiko.SSHConfig()
        host = parsed.lookup(self._host)
        self._client = paramiko.SSHClient()
        known = host.get("userknownhostsfile", "~/.ssh/known_hosts").split()
        for file in [*known, "/etc/ssh/ssh_known_hosts"]:
            with suppress(OSError, paramiko.hostkeys.InvalidHostKey):
                self._client.load_system_host_keys(os.path.expanduser(file))
        proxy = host.get("proxycommand")
        self._client.connect(
            host["hostname"],
            self._port or int(host.get("port", 22)),
            unquote(self._url.username or "") or host.get("user"),
            unquote(self._url.password or "") or None,
            key_filename=[file for file in host.get("identityfile", ()) if os.path.exists(file)],
            sock=paramiko.ProxyCommand(proxy) if proxy else None,
            timeout=_ANSWER_SECONDS,
            banner_timeout=_ANSWER_SECONDS,
        )
        files = self._client.open_sftp()
        files.get_channel().settimeout(_STALL_SECONDS)
        return files

    def list(self, folder: str) -> list[Stored]:
        found = []
        with suppress(FileNotFoundError):
            for entry in self.files.listdir_attr(self.path(folder)):
                key = f"{folder}/{entry.filename}".lstrip("/")
                if stat.S_ISDIR(entry.st_mode):
                    found += self.list(key)
                elif stat.S_ISREG(entry.st_mode):
                    found.append(Stored(key, entry.st_size))
        return found

    def children(self, folder: str) -> dict[str, Kind]:
        entries = self.files.listdir_attr(self.path(folder))
        return {entry.filename: kind_of_mode(entry.st_mode) for entry in entries}

    def size(self, key: str) -> int:
        return int(self.files.stat(self.path(key)).st_size)

    def download(self, key: str, path: Path) -> None:
        self.files.get(self.path(key), str(path), max_concurrent_prefetch_requests=64)

    def write(self, key: str, data: bytes) -> None:
        with self._replacing(key) as draft, self.files.open(draft, "wb") as file:
            file.write(data)

    def upload(self, key: str, path: Path) -> None:
        with self._replacing(key) as draft:
            self.files.put(str(path), draft)

    def delete(self, key: str) -> None:
        self.files.remove(self.path(key))

    def classify(self, error: Exception) -> type[ClyError] | None:
        import paramiko

        if isinstance(error, paramiko.BadHostKeyException) or "known_hosts" in str(error):
            return StoreDenied
        if isinstance(error, paramiko.SSHException) and "key" in str(error).lower():
            return StoreDenied
        if "No authentication methods" in str(error):
            return StoreDenied
        if type(error) is OSError and str(error) == "Failure":  # SFTP's word for a full disk too.
            return StoreFailed
        kind = super().classify(error)
        is_cut = kind is StoreFailed and type(error).__module__.startswith("paramiko")
        return StoreUnreachable if is_cut else kind

    def reset(self) -> None:
        super().reset()
        self._folders.clear()
        if self._client:
            self._client.close()

    @contextmanager
    def _replacing(self, key: str) -> Iterator[str]:
        folder = self.path(key).rpartition("/")[0]
        self._make_folder(folder)
        draft = f"{folder}/.cly-{os.urandom(6).hex()}.tmp"
        try:
            yield draft
            self.files.posix_rename(draft, self.path(key))
        except BaseException:
            with suppress(Exception):
                self.files.remove(draft)
            raise

    def _make_folder(self, folder: str) -> None:
        if not folder or folder in self._folders:
            return
        try:
            self.files.stat(folder)
        except FileNotFoundError:
            self._make_folder(folder.rpartition("/")[0])
            try:
                self.files.mkdir(folder, 0o770)
            except OSError:
                with suppress(FileNotFoundError):
                    self.files.stat(folder)  # Another device was quicker.
                    return
                raise
        self._folders.add(folder)
