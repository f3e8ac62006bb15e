"""A machine on which the manual's examples make sense: its sessions, files and programs."""

import json
import re
import shutil
import zipfile

from cly.store.remotes.encryption import new_key
from tests.rig.login import FakeSystemctl
from tests.rig.repositories import Repository
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript

# Asked for a review, it answers. Started any other way, it ends at once.
_AGENT = """#!/bin/sh
case " $* " in
*" -p "* | *" --print "* | *" exec "*) cat >/dev/null; echo "One finding." ;;
*" --version "*) echo 1.0.0 ;;
esac
"""
_CLAUDE_IDS = ("71e9102d", "c9e8aaaa", "03abbbbb", "5b3edddd", "03facccc")
_CODEX_IDS = ("01a2ac83-0000-7000-8000-000000000000", "019a3f52-7be0-7c31-a2d4-0e6f1c9b8a77")
_BRANCHES = ("main", "main", "fix/login", "main", "feature/checkout")


class Stage:
    def __init__(self, home, desk, tmux):
        self.home, self._desk, self._tmux = home, desk, tmux
        home.env["CLY_LAUNCHER"] = "true {cmd}"  # A window would outlast the example.
        self.project = home / "code/api"
        FakeSystemctl(home)
        self._hold_conversations()
        self._lose_a_desk()
        self._write_files()
        self._ref = self._take_a_bundle()
        self._saved = home.path.with_name("stage")
        shutil.copytree(home.path, self._saved, symlinks=True)

    def reset(self):
        self.stop_workers()
        self._desk.crash()
        self._tmux.crash()
        shutil.rmtree(self.home.path)
        shutil.copytree(self._saved, self.home.path, symlinks=True)

    def start_agent(self, number=2):
        """One that stays, until the next reset."""
        self._desk.install("claude")
        self._desk.launch("claude", "--resume", self._claude[number].id)
        for name in ("claude", "codex", "gemini"):
            self.home.write(f"bin/{name}", _AGENT).chmod(0o755)

    def join_a_share(self):
        place = self.home / "share"
        self.home.cly("share", "add", "team", place, "--as", "tester", "--yes", cwd=self.project)

    def stop_workers(self):
        if (self.home.state / "workers").exists():
            self.home.cly("document", "stop", status=None)
            self.home.cly("snapshot", "auto", "disable", status=None)

    def localised(self, line):
        """With what stands for something of the reader's replaced by what is here."""
        for example, real in {
            r"(?<=share add team )(s3://|/mnt/)\S+": "~/share",
            r"\bs3://\S+|~/Dropbox/team": "~/bucket",
            r"/mnt/old-laptop": "~/old-laptop",
            r"--remote home\b": "--remote nas",
            r"(?<=snapshot restore )2026-10-07\S*": self._snapshot,
            r"(?<= )[0-9a-f]{12}\b|\bREF\b": self._ref,
        }.items():
            line = re.sub(example, real, line)
        return line

    def _hold_conversations(self):
        home = self.home
        repository = Repository.create(self.project)
        repository.commit({"src/pool.py": "size = 8\n" * 60})
        repository.git("branch", "feature")
        self._claude = [
            ClaudeTranscript(home, f"{start}-0000-4000-8000-000000000000", self.project, branch)
            for start, branch in zip(_CLAUDE_IDS, _BRANCHES, strict=True)
        ]
        held = [*self._claude, *(CodexTranscript(home, id, self.project) for id in _CODEX_IDS)]
        for number in range(6):  # The examples go back as far as HEAD~5.
            for transcript in held:
                transcript.turn(f"Why does connection pool {number} time out?", "At checkout.")
            home.cly("document")

    def _lose_a_desk(self):
        """Two agents ran, were saved in a snapshot, and were killed."""
        self.start_agent(0)
        self.start_agent(-1)
        self._snapshot = self.home.json("snapshot")["snapshot_id"]
        self.home.cly("snapshot", "auto", "save")
        self._desk.crash()

    def _take_a_bundle(self):
        """Of a session that this machine's agent does not have."""
        theirs = ClaudeTranscript(self.home, directory=self.project).turn("Hello", "Hi.")
        self.home.cly("save", theirs.id)
        ref = self.home.json("save", theirs.id, "--store", self.home / "bucket")["ref"]
        theirs.path.unlink()
        return ref

    def _write_files(self):
        home = self.home
        messages = [{"role": "user", "content": "Hello"}]
        session = json.dumps({"agent": "my-agent", "session_id": "run-42", "messages": messages})
        for name in ("code/api/session.json", "code/api/exports/one.json"):
            home.write(name, session)
        for name in ("diary/monday.md", "notes/diary/monday.md"):
            home.write(name, "# Monday\n\nFixed the pool.\n")
        for name in ("vault", "memory", "Downloads", "Dropbox"):
            (home / name).mkdir()
        with zipfile.ZipFile(home / "Downloads/chatgpt-export.zip", "w") as export:
            export.writestr("conversations.json", f"[{session}]")
        shutil.copytree(home / ".claude", home / "old-laptop/.claude")
        home.write("old-laptop/.local/share/cly/library/sessions/one.json", session)
        cited = home.json("list", "--all")["sessions"][0]
        source = {key: cited[key] for key in ("agent", "session_id")}
        plan = {
            "schema": 1,
            "source_revisions": {":".join(source.values()): cited["revision"]},
            "notes": [{"path": "3-Resources/pools.md", "content": "# Pools", "sources": [source]}],
        }
        home.write("code/api/plan.json", json.dumps(plan))
        home.write("cly.key", new_key())
        home.cly("profile", "set", "work", "--kind", "codex")
        home.cly("remote", "add", "nas", home / "nas")
        home.cly("sync")
