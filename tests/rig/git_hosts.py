"""Git hosts: a bare repository, the same behind OpenSSH, and Gitea, on the loopback interface."""

import getpass
import json
import os
import subprocess
import uuid
from urllib.request import Request, urlopen

from tests.rig.clouds import Emulator
from tests.rig.programs import TOOLS, require, unavailable
from tests.rig.sftp import SftpServer


class BareRepository:
    """A place like those of `tests.rig.stores`. `folder` is the repository as the host has it."""

    def __init__(self, folder, url=None, env=None):
        self.folder, self.url, self.env = folder, url or str(folder), env or {}
        if not folder.exists():
            folder.mkdir(parents=True)
            self.git("init", "--bare", "--initial-branch=master")

    def connect(self, home):
        home.env |= self.env

    def git(self, *arguments, stdin=b""):
        env = {"PATH": os.defpath, "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": self.folder}
        words = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(words, env=env, input=stdin, capture_output=True, check=True).stdout

    def refs(self):
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)").decode()
        return dict(line.split() for line in lines.splitlines())

    def files(self):
        """Return the files of a `Storage`, and by its id every other object that a ref reaches."""
        names = dict.fromkeys(
            self.git("rev-list", "--objects", "--no-object-names", "--all").split()
        )
        files = {}
        if "refs/heads/cly-files" in self.refs():
            for line in self.git("ls-tree", "-r", "-z", "cly-files").split(b"\0")[:-1]:
                files[line.partition(b"\t")[2].decode()] = line.split()[2]
            own = self.git("rev-list", "--objects", "--no-object-names", "cly-files").split()
            names = {oid: None for oid in names if oid not in own}
        files |= {oid.decode(): oid for oid in names}
        contents = self.contents(files.values())
        return {key: contents[oid] for key, oid in files.items()}

    def contents(self, oids):
        found, at = {}, 0
        out = self.git("cat-file", "--batch", stdin=b"".join(oid + b"\n" for oid in oids))
        while at < len(out):
            start = out.index(b"\n", at) + 1
            oid, _, size = out[at:start].split()
            found[oid], at = out[start : start + int(size)], start + int(size) + 1
        return found

    def hook(self, script):
        """Run a shell script before the host accepts a push."""
        path = self.folder / "hooks/pre-receive"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o700)

    def commit(self, branch, files):
        """Put a commit with just these files on a branch, as someone without cly would."""
        rows = ""
        for name, text in files.items():
            oid = self.git("hash-object", "-w", "--stdin", stdin=text.encode()).decode().strip()
            rows += f"100644 blob {oid}\t{name}\n"
        tree = self.git("mktree", stdin=rows.encode()).strip()
        parent = ["-p", branch] * (f"refs/heads/{branch}" in self.refs())
        commit = self.git("commit-tree", tree, *parent, "-m", "By hand").strip()
        self.git("update-ref", f"refs/heads/{branch}", commit)


class GitOverSsh(SftpServer):
    """An account that can run only git, under the alias `githost`."""

    def __init__(self, folder):
        shell = f'{require("git-shell")} -c "$SSH_ORIGINAL_COMMAND"'
        super().__init__(folder, ForceCommand=shell, SetEnv=f"HOME={folder}")

    def new_repository(self):
        name = self.folder / uuid.uuid4().hex[:12]
        config, known = name.with_suffix(".config"), name.with_suffix(".known_hosts")
        known.write_text(f"[127.0.0.1]:{self.port} {(self.folder / 'host.pub').read_text()}")
        config.write_text(
            f"Host githost\nHostName 127.0.0.1\nPort {self.port}\nIdentityAgent none\n"
            f"IdentityFile {self.folder / 'user'}\nUserKnownHostsFile {known}\n"
        )
        # OpenSSH takes `~` from the password file and not from HOME.
        env = {"GIT_SSH_COMMAND": f"{require('ssh')} -F {config}"}
        folder = name.with_suffix(".git")
        return BareRepository(folder, f"{getpass.getuser()}@githost:{folder}", env)

    def connections(self):
        return (self.folder / "log").read_text().count("Accepted publickey")


class Gitea(Emulator):
    """Has one user, `me`, whose token a credential helper gives to git."""

    def __enter__(self):
        program, folder = TOOLS / "gitea/bin/gitea", self.folder
        if not program.exists():
            unavailable("Gitea is not installed; .ci/run shows how to get it")
        (folder / "app.ini").write_text(
            f"RUN_MODE = prod\nRUN_USER = {getpass.getuser()}\nWORK_PATH = {folder}\n"
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n"
            f"[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {self.port}\n"
            f"ROOT_URL = http://{self.address}/\nDISABLE_SSH = true\nOFFLINE_MODE = true\n"
            f"[database]\nDB_TYPE = sqlite3\nPATH = {folder}/gitea.db\n"
            f"[repository]\nROOT = {folder}/repositories\n"
            "[security]\nINSTALL_LOCK = true\n[actions]\nENABLED = false\n"
            "[cron]\nENABLED = false\n[cron.update_checker]\nENABLED = false\n"
        )
        gitea = [program, "--config", folder / "app.ini"]
        env = {"PATH": os.defpath, "USER": getpass.getuser()}

        def administer(*words):
            options = {"env": env | {"HOME": folder}, "cwd": folder, "text": True}
            return subprocess.check_output([*gitea, *words], **options)

        administer("migrate")
        user = ["--username", "me", "--email", "me@example.com", "--random-password"]
        administer("admin", "user", "create", *user, "--must-change-password=false")
        token = ["--username", "me", "--scopes", "all", "--raw"]
        self.token = administer("admin", "user", "generate-access-token", *token).split()[-1]
        return self.start(*gitea, "web", **env)

    def request(self, path, body=None, method=None):
        headers = {"Authorization": f"token {self.token}", "Content-Type": "application/json"}
        data = body and json.dumps(body).encode()
        with urlopen(
            Request(f"http://{self.address}/{path}", data, headers, method=method)
        ) as reply:
            return reply.read().decode()

    def credentials(self, token):
        helper = f"!f() {{ echo username=me; echo password={token}; }}; f"
        settings = {"COUNT": "1", "KEY_0": "credential.helper", "VALUE_0": helper}
        return {f"GIT_CONFIG_{name}": value for name, value in settings.items()}

    def new_repository(self):
        name = uuid.uuid4().hex[:12]
        self.request("api/v1/user/repos", {"name": name, "private": True})
        folder, url = (
            self.folder / f"repositories/me/{name}.git",
            f"http://{self.address}/me/{name}",
        )
        return BareRepository(folder, f"{url}.git", self.credentials(self.token))
