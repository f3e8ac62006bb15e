"""Freezes what this version stores, for every later version to open.

Run it once for each new format of the library, with an empty /home/alice as HOME and the host
name `laptop`: `python -m tests.compatibility.record`. Then add the line that it prints to
`FIXTURES` in test_stored_formats.py. What is already recorded must never change.
"""

import hashlib
import json
import socket
import sys
import tarfile
from pathlib import Path

from cly.store.tree.manifest import LIBRARY_FORMAT
from tests.rig.desk import Desk
from tests.rig.devices import unpacked
from tests.rig.home import Home
from tests.rig.programs import ROOT
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript

HOME, HOST = Path("/home/alice"), "laptop"
KEY_PREFIX = "-".join(["AGE", "SECRET", "KEY", "1"])
_KEPT = [".local/share/cly", ".local/state/cly", "bundles", "plain", "encrypted"]
_TURNS = [
    ("Why does the pool time out?", "A connection is never returned.\n\n```py\npool.put(c)\n```"),
    ("Größe, 接続, 🙂?", "\n".join(f"Line {number} of an answer." for number in range(3000))),
    ("And now?", "Fixed."),
]


def hold_conversations(home):
    """Hold two that grow over three commits and several pages, an import, and one to erase."""
    project = home / "code/api"
    project.mkdir(parents=True)
    author = ("-c", "user.name=alice", "-c", "user.email=alice@example.com")
    for words in (
        ["init", "-q", "-b", "main"],
        ["commit", "-q", "--allow-empty", "-m", "Start"],
        ["remote", "add", "origin", "https://example.com/alice/api.git"],
    ):
        assert home.run("git", *author, *words, cwd=project).status == 0
    claude, codex = ClaudeTranscript(home, None, project), CodexTranscript(home, None, project)
    erased = ClaudeTranscript(home, None, project).turn("Forget this.", "Forgotten.")
    for prompt, answer in _TURNS:
        claude.turn(prompt, answer).tool("3 passed")
        codex.turn(prompt, answer)
        home.cly("document")
    messages = [{"role": "user", "content": "Imported."}]
    given = {"agent": "other", "session_id": "one", "started": "2026-03-01", "messages": messages}
    home.cly("document", "import", "-", stdin=json.dumps(given))
    home.cly("tag", claude.id, "postgres", "Größe", "dropped", "hunter2")
    home.cly("tag", claude.id, "dropped", "--remove")
    home.cly("rename", codex.id, "Pool timeouts")
    home.cly("tag", erased.id, "postgres")
    home.cly("erase", erased.id, "--yes")
    home.configure("[redaction]\npatterns = ['hunter2']\n")
    home.cly("redact", "--rewrite", "--yes")
    prose = [pair for turn in _TURNS for pair in zip(("user", "assistant"), turn, strict=True)]
    sessions = {f"claude:{claude.id}": prose, f"codex:{codex.id}": prose}
    return claude, codex, erased, sessions | {"other:one": [("user", "Imported.")]}


def record(path):
    home = Home(HOME)
    claude, codex, erased, sessions = hold_conversations(home)
    home.cly("gc")  # So that there are deltas.
    with Desk(home) as desk:
        desk.launch("claude", "--model", "opus", "--resume", claude.id)
        snapshot = home.json("snapshot")["snapshot_id"]
    home.write("bin/codex", "#!/bin/sh\ncat >/dev/null; echo A finding.\n")
    home.cly("codex", "resume", codex.id)
    home.cly("document", "catch-up", "--profile", "codex")
    (home / "vault").mkdir()
    home.cly("document", "publish", "--to", "vault")
    ref = home.json("save", claude.id, codex.id, "--store", home / "bundles")["ref"]
    home.cly("remote", "add", "plain", home / "plain")
    home.cly("remote", "add", "encrypted", home / "encrypted", "--encrypt")
    home.cly("sync")
    root = home.git("-C", home / "code/api", "rev-parse", "HEAD")
    project = {"name": "api", "root": root, "origin": "example.com/alice/api", "place": ""}
    expected = {
        "sessions": sessions,
        "facts": {
            f"claude:{claude.id}": {
                "title": _TURNS[0][0],
                "tags": ["[REDACTED:custom]", "Größe", "postgres"],
                "project": project,
            },
            f"codex:{codex.id}": {"title": "Pool timeouts", "tags": [], "project": project},
        },
        "erased": erased.id,
        "snapshot": snapshot,
        "runs": {claude.id: "killed", codex.id: "closed"},
        "ref": ref,
        "head": home.git("rev-parse", "main"),
        "key": (home / ".config/cly/keys/encrypted.key").read_text().split(KEY_PREFIX)[1].strip(),
    }
    home.write("expected.json", json.dumps(expected))
    with tarfile.open(path, "x:gz") as archive:
        for name in [*_KEPT, "expected.json"]:
            archive.add(home / name, name, filter=anonymous)


def anonymous(member):
    if member.name.startswith(".local/state/cly/cly-hooks"):  # It names this checkout.
        return None
    data = (HOME / member.name).read_bytes() if member.isfile() else b""
    assert str(ROOT) not in data.decode(errors="replace") + unpacked(data), member.name
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


if __name__ == "__main__":
    if (Path.home(), socket.gethostname()) != (HOME, HOST) or any(HOME.iterdir()):
        sys.exit(f"This needs an empty {HOME} as HOME, and the host name {HOST}.")
    fixture = Path(__file__).with_name(f"format-{LIBRARY_FORMAT}.tar.gz")
    record(fixture)
    print(f'"{fixture.name}": "{hashlib.sha256(fixture.read_bytes()).hexdigest()[:16]}",')
