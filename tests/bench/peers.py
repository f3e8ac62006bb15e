"""Other tools that do part of the same job, set up to run over the same stores."""

import shutil
from pathlib import Path
from tempfile import mkdtemp

from tests.bench.timing import Command
from tests.rig.programs import find

STORES = (".claude", ".codex")


def clear(*folders):
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


def set_aside(*folders):
    """Before a timed run: after a deletion, ext4 takes far longer to create each file."""
    for folder in filter(Path.exists, folders):
        folder.rename(Path(mkdtemp(prefix=".aside-", dir=folder.parent), "folder"))


def _stores(home):
    return [name for name in STORES if (home / name).exists()]


class Restic:
    def __init__(self, home, repository):
        self.home, self.repository = home, repository
        self.program = find("restic")
        if not self.program:
            raise SystemExit("This benchmark runs beside restic. Install it first.")
        self.env = {"RESTIC_REPOSITORY": str(repository), "RESTIC_PASSWORD": "benchmark"}

    @property
    def name(self):
        return " ".join(self.home.run(self.program, "version").out.split()[:2])

    def reset(self):
        set_aside(self.repository, self.home / ".cache/restic")
        result = self.home.run(self.program, "init", env=self.env)
        assert result.status == 0, result.err

    def backup(self, before=None):
        words = [self.program, "backup", "--quiet", *_stores(self.home)]
        return Command(self.home, *words, env=self.env, before=before)


class Git:
    def __init__(self, home, repository):
        self.home, self.repository = home, repository
        self.env = {"GIT_DIR": str(repository), "GIT_WORK_TREE": str(home.path)}

    def reset(self):
        set_aside(self.repository)
        assert self.home.run("git", "init", env=self.env).status == 0

    def commit(self, before=None):
        git = "git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0"
        script = f"git add -A {' '.join(_stores(self.home))} && {git} commit -qm capture"
        return Command(self.home, "sh", "-c", script, env=self.env, before=before)


def agentsview_sync(home):
    """Its first sync, cut off from the network; None where it or that isolation is missing."""
    program, unshare = find("agentsview"), find("unshare")
    offline = [unshare, "--map-root-user", "--net"]
    if not (program and unshare) or home.run(*offline, "true").status:
        return None
    options = {
        "env": {"AGENTSVIEW_NO_DAEMON": "1"},
        "before": lambda: set_aside(home / ".agentsview"),
    }
    return Command(home, *offline, program, "sync", **options)
