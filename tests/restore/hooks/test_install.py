"""`cly install` and `cly uninstall`, on files as people keep them."""

import errno
import json
import os
import shutil
from pathlib import Path

import pytest

from cly.restore.hooks.hook_files import HookFile
from cly.restore.hooks.installation import carry_out, plan_install, plan_uninstall
from cly.restore.hooks.settings_text import installed
from tests.rig.home import CLY
from tests.rig.transcripts import ClaudeTranscript

THEIRS = """{
\t// Keep this.
\t"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo é"}]}], "Stop": []},
\t"model": "opus" /* and this */
}"""


def files(home):
    paths = (path for path in home.path.rglob("*") if ".local" not in path.parts)
    return {
        str(path): (path.is_symlink(), path.stat().st_mode, path.is_file() and path.read_bytes())
        for path in paths
    }


def actions(document):
    return {each["agent"]: each["action"] for each in document["hooks"]}


@pytest.mark.slow
def test_install_then_uninstall_gives_every_file_back_byte_for_byte(home):
    target = home.write("dotfiles/claude.json", THEIRS.replace("\n", "\r\n").encode("utf-8-sig"))
    target.chmod(0o664)
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").symlink_to("../dotfiles/claude.json")
    home.write(".gemini/settings.json", THEIRS.encode("utf-16"))
    home.write(".codex/config.toml", "")
    home.write("bin/qwen", "").chmod(0o755)
    home.env["PATH"] += f":{home / 'bin'}"
    before, original = files(home), target.read_bytes()

    assert f"SessionStart, SessionEnd: {CLY} hook claude" in home.cly("install", "--dry-run").out
    assert files(home) == before and not home.state.exists()
    document = home.json("install")
    assert actions(document) == dict.fromkeys(["claude", "codex", "gemini", "qwen"], "added")
    assert Path(document["hooks"][0]["backup"]).read_bytes() == original
    assert (home / ".claude/settings.json").is_symlink()
    assert target.stat().st_mode & 0o777 == 0o664
    assert set(installed(target.read_bytes()).values()) == {f"{CLY} hook claude"}

    hooked = files(home)
    assert set(actions(home.json("install")).values()) == {"unchanged"}
    home.cly("uninstall", "--dry-run")
    assert files(home) == hooked
    assert set(actions(home.json("uninstall")).values()) == {"removed"}
    assert files(home) == before


def test_malformed_settings_are_refused_with_the_place_and_the_rest_is_done(home):
    broken = home.write(".claude/settings.json", '{\n  "model": opus\n}')
    (home / ".qwen/settings.json").mkdir(parents=True)
    (home / ".codex").mkdir()
    document = home.json("install", status=1)
    assert document["code"] == "settings-invalid"
    assert f"{broken}, line 2, column 12" in document["error"]
    assert actions(document) == {"claude": "refused", "codex": "added", "qwen": "refused"}
    assert broken.read_text() == '{\n  "model": opus\n}'


@pytest.mark.slow
def test_the_hook_goes_through_the_link_that_an_upgrade_keeps(home):
    link = home / "my bin/cly"
    link.parent.mkdir()
    link.symlink_to(CLY)
    home.cly("install", "--agent", "claude-code")
    env = {"PATH": f"{link.parent}:{home.env['PATH']}"}
    assert actions(home.json("install", env=env)) == {"claude": "updated"}
    command = installed((home / ".claude/settings.json").read_bytes())["SessionStart"]
    assert command == f"'{link}' hook claude"
    payload = json.dumps({"hook_event_name": "SessionStart", "session_id": "abc"})
    hook = home.run("sh", "-c", command, stdin=payload, env={"CLAUDE_PID": str(os.getpid())})
    assert (hook.status, hook.out, hook.err) == (0, "", "")
    assert [each["session_id"] for each in home.json("ps")["sessions"]] == ["abc"]
    home.cly("uninstall")
    assert not (home / ".claude").exists()


def test_a_profiles_store_is_hooked_and_unhooked_even_when_the_profile_is_gone(home):
    settings = home.write(".claude-work/settings.json", "{}")
    config = home.configure('[profiles.work]\nkind = "claude"\nstore = "~/.claude-work"\n')
    home.cly("install")
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"theme": "dark"}))
    config.unlink()
    home.cly("uninstall")
    assert json.loads(settings.read_text()) == {"theme": "dark"}


@pytest.mark.slow
def test_purge_erases_the_registry_and_spares_the_library(home):
    ClaudeTranscript(home).turn("hello", "hi")
    home.cly("document")
    home.cly("install")
    registry = home.write(".local/state/cly/runs.jsonl", "{}\n")
    home.cly("uninstall")
    assert registry.exists()
    home.cly("uninstall", "--purge")
    assert not registry.exists() and not (home.state / "settings-backups").exists()
    assert home.sessions()


def test_with_no_agent_it_says_what_to_do(home):
    assert home.json("install", status=1)["code"] == "no-agents"
    home.cly("install", "--agent", "aider", status=2)


def test_a_read_only_file_is_not_replaced_behind_its_mode(home, monkeypatch):
    settings = home.write("settings.json", "{}")
    monkeypatch.setattr(os, "access", lambda *_, **__: False)  # No mode stops root.
    (change,) = plan_install([HookFile("claude", str(settings))])
    assert carry_out(change).problem.code == "settings-unwritable"
    assert settings.read_text() == "{}"


@pytest.mark.slow
def test_a_file_that_the_system_will_not_write_does_not_stop_the_others(home, monkeypatch):
    def replace(source, target, real=os.replace):
        if target == str(settings):  # as for a file that is mounted into a container
            raise OSError(errno.EBUSY, "Device or resource busy")
        real(source, target)

    settings = home.write("settings.json", "{}")
    monkeypatch.setattr(os, "replace", replace)
    hook_files = [HookFile("claude", str(settings)), HookFile("qwen", str(home / "qwen.json"))]
    refused, added = map(carry_out, plan_install(hook_files))
    assert (refused.problem.code, added.action) == ("settings-unwritable", "added")


def test_a_file_that_changes_meanwhile_is_not_overwritten(home):
    settings = home.write("settings.json", "{}")
    (change,) = plan_install([HookFile("claude", str(settings))])
    settings.write_text('{"a": 1}')
    assert carry_out(change).problem.code == "settings-changed"
    assert settings.read_text() == '{"a": 1}'


@pytest.mark.parametrize("original", [THEIRS.encode(), None])
def test_a_full_disk_at_any_step_loses_nothing_and_a_rerun_completes(original, home, monkeypatch):
    path = home / ".claude/settings.json"
    hook_files = [HookFile("claude", str(path))]
    path.parent.mkdir()
    calls = {"left": -1}

    def failing(real):
        def call(*arguments):
            calls["left"] -= 1
            if calls["left"] == 0:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        return call

    for name in ("fsync", "replace", "unlink"):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    failures = 0
    for step in range(1, 20):
        if original:
            path.write_bytes(original)
        calls["left"] = step
        for plan in (plan_install, plan_uninstall):
            try:
                carry_out(plan(hook_files)[0])
            except OSError:
                failures += 1
                carry_out(plan(hook_files)[0])
            assert bool(path.exists() and installed(path.read_bytes())) == (plan is plan_install)
        calls["left"] = -1
        assert (path.read_bytes() if path.exists() else None) == original
        shutil.rmtree(home.state)
    assert failures > 10
