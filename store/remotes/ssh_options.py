"""Turn the user's OpenSSH set-up into options for asyncssh.

asyncssh parses the files. This covers where it then acts otherwise than `ssh`: it stops at a file
that is absent or a line that it cannot read, trusts a key that is known only for the host's
address, checks no key at all under `UserKnownHostsFile none`, and ignores `RevokedHostKeys`.
"""

import getpass
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import asyncssh
from asyncssh.config import SSHClientConfig
from asyncssh.public_key import load_identities

_CONFIGS = ("~/.ssh/config", "/etc/ssh/ssh_config")
_KNOWN_HOSTS = {
    "UserKnownHostsFile": ["~/.ssh/known_hosts", "~/.ssh/known_hosts2"],
    "GlobalKnownHostsFile": ["/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"],
}
_MOST_HOPS = 8
_BINARY_LIST = b"SSHKRL\n"


class _Config(SSHClientConfig):
    _handlers = SSHClientConfig._handlers | {
        "revokedhostkeys": ("RevokedHostKeys", SSHClientConfig._set_string)
    }


class Login(NamedTuple):
    host: str
    port: int | None
    user: str

    @classmethod
    def of(cls, url: str) -> "Login":
        """Parse `[SCHEME://][USER@]HOST[:PORT]`. Raises ValueError."""
        parts = urlsplit(url if "://" in url else f"//{url}")
        if not parts.hostname:
            raise ValueError(f"{url} names no host")
        return cls(parts.hostname, parts.port, unquote(parts.username or ""))


def route_to(login: Login, hops: int = 0) -> list[dict[str, Any]]:
    """Return the options for each host of `ProxyJump` in turn, and last for this one."""
    if hops > _MOST_HOPS:
        raise ValueError("ProxyJump leads in a circle")
    options, jumps = _options(login)
    first = route_to(jumps[0], hops + 1) if jumps else []
    return [*first, *(_options(jump)[0] for jump in jumps[1:]), options]


def _options(login: Login) -> tuple[dict[str, Any], list[Login]]:
    files, port, user = _present(_CONFIGS), login.port or (), login.user or ()
    whom = (getpass.getuser(), user, login.host, port)
    config: Any = _Config.load(None, files, False, False, False, *whom)
    if config.has_match_final():
        config = _Config.load(config, files, True, False, True, *whom)
    options: dict[str, Any] = {"host": login.host, "port": port, "username": user, "config": files}
    options |= {"known_hosts": _known_hosts(config), "agent_forwarding": False, "tunnel": None}
    jumps = config.get("ProxyJump")
    return options | _identities(config), list(map(Login.of, jumps.split(","))) if jumps else []


def _known_hosts(config: Any) -> Callable[[str, str, int | None], Any]:
    names = [name for option, usual in _KNOWN_HOSTS.items() for name in config.get(option, usual)]
    known = asyncssh.SSHKnownHosts()
    for file in _present(name.replace("%d", "~") for name in names):
        for line in Path(file).read_text("utf-8", "replace").splitlines():
            with suppress(ValueError):
                known.load(line)

    def match(host: str, _address: str, port: int | None) -> tuple[Any, Any, Any]:
        keys, authorities, revoked, *_ = known.match(
            host, "", None if config.get("HostKeyAlias") else port
        )
        if not (name := config.get("RevokedHostKeys")):
            return keys, authorities, revoked
        path = Path(name).expanduser()
        try:
            if not path.read_bytes().startswith(_BINARY_LIST):
                return keys, authorities, [*revoked, *_listed_keys(path)]
            # Such a list can name single certificates, which asyncssh does not let us see.
            return [key for key in keys if not _is_revoked(key, path)], [], revoked
        except (OSError, ValueError):
            return [], [], []  # Like `ssh`, trust no host while the list cannot be read.

    return match


def _listed_keys(path: Path) -> list[asyncssh.SSHKey]:
    lines = map(bytes.strip, path.read_bytes().splitlines())
    return [asyncssh.import_public_key(line) for line in lines if line[:1] not in (b"", b"#")]


def _is_revoked(key: asyncssh.SSHKey, binary_list: Path) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        key.write_public_key(file := os.path.join(folder, "host.pub"))
        query = ["ssh-keygen", "-Q", "-f", os.fspath(binary_list), file]
        return subprocess.run(query, capture_output=True).returncode != 0


def _identities(config: Any) -> dict[str, Any]:
    """Return the keys and the agent. A key with a passphrase serves only through the agent."""
    certificates = _present(config.get("CertificateFile", ()))
    keys: list[Any] = []
    public: list[bytes] = []
    for file in _present(config.get("IdentityFile", ())):
        with suppress(ValueError):
            keys += asyncssh.load_keypairs([file], certlist=certificates, ignore_encrypted=True)
        with suppress(ValueError, OSError):
            public += load_identities([file], True)
    agent = config.get("IdentityAgent", "SSH_AUTH_SOCK") or ""
    if agent == "SSH_AUTH_SOCK" or agent.startswith("$"):
        agent = os.environ.get(agent.removeprefix("$"), "")
    options = {"client_keys": keys, "client_certs": [] if keys else certificates}
    only = {"agent_identities": public} if public and config.get("IdentitiesOnly") else {}
    return {**options, **only, "agent_path": agent, "ignore_encrypted": True}


def _present(names: Iterable[str]) -> list[str]:
    paths = map(os.path.expanduser, names)
    return [path for path in paths if os.path.isfile(path) and os.access(path, os.R_OK)]
