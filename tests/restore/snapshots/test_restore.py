import json
import platform
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from cly.store.config.device import device_id
from cly.store.library import Library
from tests.rig.desk import Desk
from tests.rig.repositories import Repository
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript
from tests.rig.waiting import wait_until

AWKWARD = "code/a b'\"$(touch pwned);\né日本\udce9"
SKIP = "--dangerously-skip-permissions"


def restore(home, *options, **how):
    return home.json("snapshot", "restore", *options, **how)


def statuses(document):
    return [one["status"] for one in document["sessions"]]


def plant(home, *records, own=False):
    """A snapshot as a remote could supply it, even under this machine's name."""
    history = ClaudeTranscript(home, "abc").turn("a", "b")
    base = {"kind": "claude", "profile": "claude", "session_id": history.id}
    base |= {"directory": "/home/bob", "home_relative": "."}
    snapshot = {"snapshot_id": "x", "created": "2026-01-01T00:00:00Z", "host": "far"}
    snapshot |= {"home": "/home/bob", "sessions": [base | record for record in records]}
    with Library.open() as library, library.transaction() as transaction:
        path = f"snapshots/{device_id() if own else 'f' * 16}/x.json"
        transaction.write(path, json.dumps(snapshot).encode())
        transaction.commit("Plant")


@pytest.mark.slow
def test_conversations_come_back_with_their_directories_and_flags(desk, home):
    flags = ["--model", "m;'$(x)\n", "--add-dir", str(home / AWKWARD), SKIP]
    claude = desk.claude(*flags, cwd=AWKWARD, env={"TOKEN": "env-value"})
    codex = desk.codex("--search", "--remote", "ws://old", "the prompt")
    saved = home.json("snapshot")
    assert home.git("log", "--format=%s") == "Snapshot 2 running agents"
    assert not [text for text in ("the prompt", "env-value", "ws://") if text in home.stored_text()]
    home.fsck()
    assert statuses(restore(home)) == ["active", "active"]

    desk.crash()
    home.configure('[profiles.codex]\nflags = ["--oss"]\nenv = {NOW = "set"}\n')
    assert statuses(restore(home, saved["created"][:10], "--dry-run")) == ["planned", "planned"]
    assert not desk.windows()
    result = home.cly("snapshot", "restore", saved["snapshot_id"], env={"CLY_FLAGS": "--ide"})
    assert "Permission checks are bypassed" in result.out
    first, second = sorted(desk.starts(4)[2:], key=lambda one: one.program)
    assert (first.cwd, first.flags) == (claude.cwd, [*flags, "--resume", claude.history.id])
    assert (second.cwd, second.arguments) == (codex.cwd, ["resume", codex.history.id, "--search"])
    assert second.env["NOW"] == "set"
    assert all(len(line.split()) == 4 and " _open " in line for line in desk.windows())
    assert statuses(restore(home)) == ["active", "active"]


@pytest.mark.slow
def test_one_failed_check_opens_nothing_and_each_is_named(desk, home):
    home.configure('[profiles.work]\nkind = "claude"\n')
    desk.claude()
    gone, deleted, codex = desk.claude(cwd="gone"), desk.claude(), desk.codex()
    desk.launch("work", "-r", ClaudeTranscript(home).turn("a", "b").id)
    desk.launch("claude", "--continue")
    home.cly("snapshot")
    desk.crash()
    home.configure("")
    (home / "gone").rmdir()
    deleted.history.path.unlink()
    (home / "bin/codex").unlink()
    failed = restore(home, "--terminal", "kitty", status=1)
    codes = [[problem["code"] for problem in one["problems"]] for one in failed["sessions"]]
    missing = [[f"{what}-missing"] for what in ("directory", "history", "executable")]
    assert codes == [[], *missing, ["profile-not-found"], ["unresolved"]]
    for name in (gone.history.id, deleted.history.id, codex.history.id, "kitty"):
        assert name in failed["error"]
    assert not desk.windows()

    others = [f"--skip={failed['sessions'][index]['run_id']}" for index in (3, 4)]
    moved = f"{home / 'gone'}={home / 'code'}"
    done = restore(home, "--skip-unresolved", "--map-dir", moved, *others)
    assert statuses(done) == ["opened", "opened", *["skipped"] * 4]
    assert {one.cwd for one in desk.starts(8)[6:]} == {str(home / "code/api"), str(home / "code")}


@pytest.mark.slow
def test_free_text_secrets_and_unknown_flags_are_named_and_refused(desk, home):
    key = "sk-ant-api03-" + "aB3x" * 23 + "zAA"
    desk.claude("--system-prompt", "private words", "--novel=hidden", "--model", key, "--ide")
    options = home.json("snapshot")["sessions"][0]["resume_options"]
    assert options["args"] == ["--ide"]
    assert set(options["omitted_flags"]) == {"--novel", "--system-prompt", "--model"}
    assert not [text for text in ("private words", "hidden", key) if text in home.stored_text()]
    desk.crash()
    assert "--system-prompt" in restore(home, status=1)["error"]


@pytest.mark.parametrize(
    "record",
    [
        {"profile": "/bin/sh"},
        {"profile": "", "kind": "sh", "session_id": None, "fresh": True},
        {"profile": "codex"},
        {"session_id": SKIP},
        {"resume_options": {"args": ["-p", "do harm"]}},
        {"resume_options": {"args": ["a prompt"]}},
        {"resume_options": {"args": ["--model", SKIP]}},
        {"resume_options": {"args": ["--ide", "--model"]}},
        {"resume_options": {"args": ["--settings", '{"hooks": {}}']}},
    ],
)
def test_another_machine_cannot_name_a_program_or_smuggle_a_flag(desk, home, record):
    plant(home, record)
    assert restore(home, "--keep-bypass", status=1)["code"] == "preflight-failed"
    assert not desk.windows()


@pytest.mark.parametrize("own", [False, True])
def test_another_machines_bypass_and_plugins_need_consent(desk, home, own):
    risky = [SKIP, "--plugin-dir", "/srv/plugin"]
    options = {"args": [*risky, "--add-dir", "/home/bob/db", "/home/bobby"]}
    plant(home, {"resume_options": options, "native_root": "/tmp", "seal": "0" * 32}, own=own)
    rest = ["--add-dir", str(home / "db"), "/home/bobby", "--resume", "abc"]
    [plain] = restore(home, "--dry-run")["sessions"]
    assert (plain["command"][1:], plain["directory"]) == (rest, str(home.path))
    assert SKIP in plain["warnings"][0]
    [kept] = restore(home, "--dry-run", "--keep-bypass")["sessions"]
    assert kept["command"][1:] == [*risky, *rest]


def test_another_machines_codex_history_cannot_supply_a_bypass(desk, home):
    record = {"kind": "codex", "profile": "codex", "session_id": CodexTranscript(home).id}
    plant(home, record | {"resume_options": {"args": []}})
    [planned] = restore(home, "--dry-run")["sessions"]
    assert planned["command"][3:5] == ["--sandbox", "workspace-write"]


@pytest.mark.slow
def test_a_synced_snapshot_reopens_on_a_new_machine(desk, home, other_home):
    claude = desk.claude("--ide")
    home.cly("document")
    home.cly("snapshot")
    shutil.copytree(home.library / ".git", other_home.library / ".git")
    (other_home / "code/api").mkdir(parents=True)
    with Desk(other_home) as other:
        assert restore(other_home, "--dry-run")["sessions"][0]["from_library"]
        assert not (other_home / ".claude").exists()
        restore(other_home)
        [started] = other.starts(1)
        assert started.cwd == str(other_home / "code/api")
        assert started.flags == ["--ide", "--resume", claude.history.id]
        assert other.running()[0]["history"].startswith(str(other_home.path))


@pytest.mark.slow
def test_restores_at_once_start_each_conversation_once(desk, home):
    desk.claude()
    home.cly("snapshot")
    desk.crash()
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda _: restore(home), range(3)))
    desk.starts(2)
    wait_until(lambda: desk.screens().count("already") == len(desk.windows()) - 1, "the others")
    assert len(desk.starts()) == 2


@pytest.mark.slow
def test_a_window_stays_open_to_show_why_its_agent_failed(desk, home, tmux):
    desk.codex()
    home.cly("snapshot")
    desk.crash()
    home.configure("[profiles.codex.env]\nACT = \"sys.exit('no such model')\"\n")
    restore(home, "--terminal", "tmux")
    tmux.panes()[0].wait_for("no such model").wait_for("Press Enter")


@pytest.mark.slow
def test_the_original_clys_snapshots_are_read_and_imported(desk, home):
    history = CodexTranscript(home)
    record = {"run_id": "r", "profile": "codex", "kind": "codex", "directory": str(home.path)}
    record |= {"home_relative": None, "bypass": True, "session_id": history.id, "native_root": "/x"}
    name = "2026-10-07T103000Z-1a2b3c4d"
    old = {"schema": 1, "snapshot_id": name, "created": "2026-10-07T23:30:00-02:00"}
    text = json.dumps(old | {"host": platform.node(), "sessions": [record]}).encode("utf-16")
    path = home.write(home.state / f"snapshots/{name}.json", text)
    home.configure('[profiles.codex]\nflags = ["--search"]\n')
    for _ in ("in place", "imported"):
        [planned] = restore(home, "2026-10-08", "--dry-run")["sessions"]
        assert planned["command"][3:] == ["--search", "--dangerously-bypass-approvals-and-sandbox"]
        assert "no resume options" in planned["warnings"][0]
        home.cly("snapshot")
    assert len(home.json("snapshot", "list")["snapshots"]) == 3
    assert name in home.git("ls-tree", "-r", "HEAD")
    assert path.read_bytes() == text


@pytest.mark.slow
def test_selectors_that_find_nothing_or_damage_say_so(desk, home):
    assert restore(home, status=3)["code"] == "no-snapshot"
    assert restore(home, "2020-01-01", status=1)["code"] == "snapshot-not-found"
    home.cly("snapshot")
    assert restore(home, status=3)["code"] == "nothing-selected"
    home.write(home.state / "snapshots/2999-01-01T000000Z-0.json", '{"schema": 1,\n"sessions": [')
    error = restore(home, status=1)["error"]
    assert "2999-01-01T000000Z-0.json" in error
    assert "line 2" in error
    assert len(home.json("snapshot", "list", status=1)["snapshots"]) == 1


def test_a_removed_worktree_reopens_in_its_repository(desk, home):
    repository = Repository.create(home / "code/api")
    tree = repository.worktree(home / "trees/x", "fix").top
    ClaudeTranscript(home, directory=tree).turn("a", "b")
    home.cly("document")
    repository.git("worktree", "remove", tree)
    plant(home, {"directory": str(tree), "home_relative": None})
    [planned] = restore(home, "--dry-run")["sessions"]
    assert planned["directory"] == str(repository.top)
