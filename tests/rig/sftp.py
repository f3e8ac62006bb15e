"""OpenSSH's server, with throwaway keys, on the loopback interface. By default it serves SFTP."""

import getpass
import os
import socket
import subprocess

import psutil

from tests.rig.processes import free_port, kill_family
from tests.rig.programs import require
from tests.rig.waiting import wait_until


def new_ssh_key(path, passphrase=""):
    """Write a key pair, and return the public key's line."""
    path.parent.mkdir(parents=True, exist_ok=True)
    words = [require("ssh-keygen"), "-q", "-t", "ed25519", "-N", passphrase, "-f", path]
    subprocess.run(words, check=True)
    return path.with_suffix(".pub").read_text().strip()


class SftpServer:
    def __init__(self, folder, **settings):
        self.folder, self._settings = folder, settings

    def __enter__(self):
        program, folder = require("sshd"), self.folder
        folder.mkdir(parents=True, exist_ok=True)
        for name in ("host", "user"):
            if not (folder / name).exists():
                new_ssh_key(folder / name)
        if os.geteuid() == 0:  # Run by root, sshd insists on the empty folder of its service unit.
            os.makedirs("/run/sshd", 0o755, exist_ok=True)
        self.port = free_port()
        settings = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": folder / "host",
            "AuthorizedKeysFile": folder / "user.pub",
            "AllowUsers": getpass.getuser(),
            "AuthenticationMethods": "publickey",
            "PidFile": "none",
            "MaxStartups": 100,
            "Subsystem": "sftp internal-sftp",
            "ForceCommand": "internal-sftp",
            "DisableForwarding": "yes",
            **dict.fromkeys(["StrictModes", "UsePAM", "UseDNS", "PermitUserRC"], "no"),
            **self._settings,
        }
        (folder / "config").write_text("".join(f"{k} {v}\n" for k, v in settings.items()))
        with (folder / "log").open("wb") as log:
            words = [program, "-D", "-e", "-f", folder / "config"]
            self._process = subprocess.Popen(words, env={}, stderr=log)
        wait_until(self._listens, "sshd to listen")
        return self

    def __exit__(self, *_):
        kill_family(psutil.Process(self._process.pid))
        self._process.wait()

    def url(self, path):
        return f"sftp://{getpass.getuser()}@127.0.0.1:{self.port}{path}"

    def connect(self, home):
        """Give a home the key, and make the host known to it."""
        home.write(".ssh/id_ed25519", (self.folder / "user").read_bytes()).chmod(0o600)
        host = (self.folder / "host.pub").read_text()
        home.write(".ssh/known_hosts", f"[127.0.0.1]:{self.port} {host}")

    def _listens(self):
        assert self._process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
