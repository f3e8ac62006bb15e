"""Real git repositories, as a user has them."""

import os
import subprocess
from pathlib import Path


class Repository:
    def __init__(self, top):
        self.top = Path(top)

    @classmethod
    def create(cls, top, origin=None):
        Path(top).mkdir(parents=True, exist_ok=True)
        repository = cls(Path(top).resolve())
        repository.git("init", "-q", "-b", "main")
        if origin:
            repository.git("remote", "add", "origin", origin)
        repository.commit({"README": f"{top}\n"}, "Begin", time="2026-01-01T00:00:00Z")
        return repository

    def git(self, *arguments, time=None):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "Someone", f"GIT_{role}_EMAIL": "someone@example.com"}
            env |= {f"GIT_{role}_DATE": time} if time else {}
        command = ["git", "-C", self.top, *arguments]
        return subprocess.check_output(command, env=env, text=True).strip()

    def write(self, files):
        for name, content in files.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files=None, subject="Change", *, time=None):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject, time=time)
        return self.git("rev-parse", "HEAD")

    def worktree(self, top, branch):
        self.git("worktree", "add", "-q", "-b", branch, top)
        return Repository(top)

    def clone(self, top, *options):
        self.git("clone", "-q", *options, self.top.as_uri(), top)
        return Repository(top)
