"""For each command that writes: a state to start from, and what must come of it."""

import json
import os
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field

from cly.store.library import Library
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript


@dataclass
class Scenario:
    arguments: list
    # What the command is for. After a fault and a second run it must equal an undisturbed run's.
    outcome: Callable
    also_changes: list = field(default_factory=list)
    removes: str | None = None
    # A second run that finds the work done may say so with another status.
    statuses: tuple = (0,)


def archived(home):
    """Every session's prose and native bytes, read through the store."""
    with Library(home.library) as library:
        return {
            entry.name: (
                [message.content for message in library.messages(entry)],
                b"".join(b"".join(library.native(entry, f.name)) for f in entry.session.native),
            )
            for entry in library.sessions()
        }


def files_below(folder):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {p.relative_to(folder): p.read_bytes() for p in paths if not p.name.startswith(".")}


def library_and_files(home):
    return archived(home), files_below(home.library / "sessions")


def archive_two(home):
    claude = ClaudeTranscript(home, "first", home / "api").turn("one", "two").tool("output")
    codex = CodexTranscript(home, "second", home / "api").turn("three", "DOOMED-TEXT")
    (home / "api").mkdir()
    home.cly("document")
    return claude, codex


def first_capture(home):
    ClaudeTranscript(home).turn("one", "two").tool(os.urandom(400_000).hex())
    return Scenario(["document"], library_and_files)


def capture(home):
    for transcript in archive_two(home):
        transcript.turn("more", "and more")
    return Scenario(["document"], library_and_files)


def importing(home):
    archive_two(home)
    messages = [{"role": "user", "content": "imported"}]
    session = {"agent": "other", "session_id": "x", "started": "2026-01-01", "messages": messages}
    file = home.write("export.json", json.dumps(session))
    return Scenario(["document", "import", file], library_and_files)


def snapshot(home):
    archive_two(home)
    # Ends by itself when the test's process does, and with it the other end of its input.
    client = subprocess.Popen(["cat"], stdin=subprocess.PIPE, env=home.env)
    identity = ["--profile", "claude", "--session-id", "first", "--directory", home / "api"]
    home.cly("snapshot", "adopt", client.pid, *identity)

    def outcome(home):
        assert client.poll() is None
        path = home.git("ls-tree", "-r", "--name-only", "HEAD", "snapshots").splitlines()[-1]
        sessions = json.loads(home.git("show", f"HEAD:{path}"))["sessions"]
        return [session["session_id"] for session in sessions]

    return Scenario(["snapshot", "save"], outcome)


def save(home):
    archive_two(home)
    store = home / "bundles"

    def outcome(home):
        return sorted(files_below(store)), files_below(store / "bundles")

    return Scenario(["save", "first", "second", "--store", store], outcome, [store])


def restore(home):
    claude, _ = archive_two(home)
    home.write(claude.path.with_suffix("") / "tool-results/a.txt", "side file")
    ref = home.json("save", "first")["ref"]
    (home / "elsewhere").mkdir()
    store = home / "other-store"
    home.env["CLAUDE_CONFIG_DIR"] = str(store)
    arguments = ["restore", ref, "--into", home / "elsewhere"]
    return Scenario(arguments, lambda home: files_below(store), [store], statuses=(0, 3))


def sync(home):
    other = type(home)(home.path.with_name("other"))
    remote = home / "remote"
    ClaudeTranscript(other, "theirs").turn("five", "six")
    other.cly("document")
    archive_two(home)
    for device in (other, home):
        device.cly("remote", "add", "shared", remote)
    other.cly("sync")

    def outcome(home):
        other.cly("sync")
        return library_and_files(home), archived(other)

    return Scenario(["sync"], outcome, [remote, other / ".local"])


def merging_sync(home):
    """The sync that finds enough small packs on the remote to merge them."""
    claude, _ = archive_two(home)
    remote, device = home / "remote", Device(home.path)
    device.do("remote", "add", "shared", remote)
    for _ in range(16):
        device.sync("--no-refresh")
        claude.turn("more", "and more")
        device.do("document")

    def outcome(home):
        home.cly("verify", "--remote", "shared")
        (head,) = remote.glob("heads/*.json")
        return library_and_files(home), len(json.loads(head.read_text())["packs"]) < 16

    return Scenario(["sync", "--no-refresh"], outcome, [remote])


def first_sync(home):
    other = type(home)(home.path.with_name("other"))
    archive_two(other)
    for device in (other, home):
        device.cly("remote", "add", "shared", home / "remote")
    other.cly("sync")
    return Scenario(["sync", "--pull"], library_and_files)


def gc(home):
    claude, _ = archive_two(home)
    home.cly("remote", "add", "shared", home / "remote")
    for _ in range(2):
        home.cly("sync")
        claude.turn("more", "and more")
        home.cly("document")
    home.cly("sync")

    def outcome(home):
        home.cly("verify", "--remote", "shared")
        return library_and_files(home), len(list(home.library.glob(".git/objects/pack/*.pack")))

    return Scenario(["gc"], outcome, [home / "remote"])


def upkeep(home):
    claude, _ = archive_two(home)
    for _ in range(2):
        claude.turn("more " * 99, "and more")
        home.cly("document")

    def outcome(home):
        home.cly("verify")
        assert not (home.library / ".git/cly-upkeep").exists()
        return library_and_files(home), len(list(home.library.glob(".git/objects/pack/*.idx")))

    return Scenario(["_upkeep"], outcome)


def erase(home):
    archive_two(home)
    home.cly("remote", "add", "shared", home / "remote")
    home.cly("sync")

    def outcome(home):
        assert "DOOMED-TEXT" not in home.stored_text()
        home.cly("verify", "--remote", "shared")
        return library_and_files(home)

    return Scenario(["erase", "second", "--yes"], outcome, [home / "remote"], "codex:second")


def install(home):
    archive_two(home)
    settings = home.write(".claude/settings.json", '{\n  "model": "opus"\n}\n')

    def outcome(home):
        installed = settings.read_text()
        home.cly("uninstall")
        return installed, settings.read_text()

    return Scenario(["install"], outcome, [home / ".claude", home / ".codex"])


def publish(home):
    archive_two(home)
    vault = home / "vault"
    vault.mkdir()

    def outcome(home):
        return files_below(vault), home.json("document", "status")["pending"]

    return Scenario(["document", "publish", "--to", vault], outcome, [vault])


SCENARIOS = [first_capture, capture, importing, snapshot, save, restore]
SCENARIOS += [first_sync, sync, merging_sync, gc, upkeep, erase, install, publish]
