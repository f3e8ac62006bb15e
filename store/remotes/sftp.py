"""Reach SFTP servers through sshfs, with the user's SSH config, keys, agent and known hosts."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from cly.store.errors import ClyError, ConfigInvalid, UsageError
from cly.store.remotes.address import Address
from cly.store.remotes.errors import (
    FileMissing,
    StoreDenied,
    StoreFailed,
    StoreUnreachable,
    guess_kind,
    import_extra,
)
from cly.store.remotes.generic import Generic
from cly.store.system.files import draft_name

# A server that falls silent is given up after a minute.
_LIMITS = {"connect_timeout": 8, "keepalive_interval": 15, "keepalive_count_max": 3}
_BLOCK_BYTES = 4 << 20
_KINDS: dict[str, type[ClyError]] = {
    **dict.fromkeys(["SFTPNoSuchFile", "SFTPNoSuchPath"], FileMissing),
    **dict.fromkeys(["HostKeyNotVerifiable", "KeyExchangeFailed"], StoreDenied),
    **dict.fromkeys(["PermissionDenied", "SFTPPermissionDenied"], StoreDenied),
    **dict.fromkeys(["SFTPNoConnection", "ChannelOpenError", "ProtocolError"], StoreUnreachable),
}


class Sftp(Generic):
    def __init__(self, address: Address) -> None:
        try:
            super().__init__(address)
            from cly.store.remotes.ssh_options import Login

            self._login, self._url = Login.of(address.full), urlsplit(address.full)
        except ValueError:
            raise UsageError("Write an SFTP store as sftp://USER@HOST:PORT/PATH.") from None
        path = unquote(self._url.path)
        self._root = "." + path[2:] if f"{path}/".startswith("/~/") else path
        self._hops: list[Any] = []
        self._folders: set[str] = set()

    def load(self) -> Any:
        return import_extra("sftp", "sshfs").SSHFileSystem

    def connect(self) -> Any:
        """Connect with our own options, because sshfs by itself accepts any host key."""
        import asyncssh
        from fsspec.asyn import get_loop, sync

        from cly.store.remotes.ssh_options import route_to

        def via(options: dict[str, Any]) -> dict[str, Any]:
            return options | _LIMITS | ({"tunnel": self._hops[-1]} if self._hops else {})

        try:
            *jumps, last = route_to(self._login)
        except ValueError as error:
            hint = "Correct ~/.ssh/config or a file that it includes. They must be in UTF-8."
            raise ConfigInvalid(f"The SSH config cannot be read: {error}.", hint=hint) from None
        for jump in jumps:
            self._hops.append(sync(get_loop(), asyncssh.connect, **via(jump)))
        files = self._kind(
            **via(last),
            password=unquote(self._url.password or "") or None,
            sftp_client_kwargs={"path_errors": "surrogateescape"},
            skip_instance_cache=True,
        )
        self._hops.append(files.client)
        files._cp_file = _refuse_to_copy
        return files

    def find(self, folder: str) -> dict[str, Any]:
        return self.walk(folder)

    def write(self, key: str, data: bytes) -> None:
        with self._replacing(key) as target:
            target.write(data)

    def upload(self, key: str, path: Path) -> None:
        with path.open("rb") as source, self._replacing(key) as target:
            shutil.copyfileobj(source, target, _BLOCK_BYTES)

    def download(self, key: str, path: Path) -> None:
        with self.files.open(self.path(key), "rb") as source, path.open("wb") as target:
            shutil.copyfileobj(source, target, _BLOCK_BYTES)

    def classify(self, error: Exception) -> type[ClyError] | None:
        return _KINDS.get(type(error).__name__) or guess_kind(error)

    def reset(self) -> None:
        from fsspec.asyn import get_loop

        super().reset()
        self._folders.clear()
        while self._hops:
            get_loop().call_soon_threadsafe(self._hops.pop().abort)

    @contextmanager
    def _replacing(self, key: str) -> Iterator[Any]:
        folder = self.path(key).rpartition("/")[0]
        self._make_folder(folder)
        files, draft = self.files, f"{folder}/{draft_name()}"
        try:
            with files.open(draft, "wb") as target:
                yield target
            files.mv(draft, self.path(key))
        except BaseException:
            with suppress(Exception):
                files.rm_file(draft)
            raise

    def _make_folder(self, folder: str) -> None:
        if not folder or folder in self._folders:
            return
        if not self.files.isdir(folder):
            self._make_folder(folder.rpartition("/")[0])
            try:
                self.files.mkdir(folder, create_parents=False, permissions=0o770)
            except Exception:
                if not self.files.isdir(folder):  # Or else another device was quicker.
                    raise
        self._folders.add(folder)


async def _refuse_to_copy(*_: object) -> None:
    """Stand in for the `cp` that sshfs runs where it cannot rename, which shows half a file."""
    message = "The SFTP server cannot replace a file in one step."
    raise StoreFailed(message, hint="It needs OpenSSH's posix-rename extension.")
