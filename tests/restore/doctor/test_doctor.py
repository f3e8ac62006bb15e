"""`cly doctor`: each finding, and that its fix cures it."""

import json
import os

import pytest

from tests.rig.past import DAY


def findings(home, **options):
    """Return what is amiss, by check, apart from what the tests of `cly status` cover."""
    document = home.json("doctor", status=None, **options)
    amiss = [each for each in document["findings"] if each["status"] != "ok"]
    assert all(each["fix"] for each in amiss)
    assert document["ok"] == all(each["status"] != "problem" for each in amiss)
    by_check = {}
    for each in (one for one in amiss if one["check"] not in ("archive", "collector", "backup")):
        by_check.setdefault(each["check"], []).append(each)
    return by_check


def said(found, check):
    return "\n".join(each["message"] for each in found[check])


@pytest.mark.slow
def test_following_every_fix_leaves_nothing_to_find(home, past):
    (home / "bin/codex").unlink()
    transcript = past.run("old", "closed")
    os.utime(transcript.path, (past.now - 25 * DAY,) * 2)
    with past.registry.open("a") as file:
        file.write("{torn\n")
    home.state.chmod(0o755)
    found = findings(home)
    assert set(found) == {"hooks", "folders", "registry", "retention"}
    assert "claude may delete 1 session that is not archived" in said(found, "retention")
    for fix in {each[0]["fix"] for check, each in found.items() if check != "retention"}:
        assert home.run("sh", "-c", fix).status == 0
    home.cly("document")
    assert findings(home) == {}


def test_retention_follows_the_agents_setting(home, past):
    past.run("old", "closed", ago=25 * DAY)
    home.write(".claude/settings.json", '{"cleanupPeriodDays": 365}')
    assert "retention" not in findings(home)


def test_gemini_also_deletes_by_number(home, past):
    header = {"sessionId": "g1", "projectHash": "0", "startTime": "2026-01-01T00:00:00Z"}
    home.write(".gemini/tmp/api/chats/session-2026-01-01T00-00-g1.jsonl", json.dumps(header) + "\n")
    home.write(".gemini/settings.json", '{"general": {"sessionRetention": {"maxCount": 1}}}')
    assert "gemini may delete 1 session" in said(findings(home), "retention")


def test_hooks_that_cannot_run_are_found(home, past):
    home.write(".claude/settings.json", '{"disableAllHooks": true}')
    home.cly("install")
    moved = [{"hooks": [{"type": "command", "command": "/old/bin/cly hook qwen"}]}]
    hooks = {"SessionStart": moved, "SessionEnd": moved}
    home.write(".qwen/settings.json", json.dumps({"hooks": hooks}))
    home.write(".gemini/settings.json", "{\n  oops")
    home.write(".local/state/cly/hook-failure.log", "OSError: No space left on device")
    text = said(findings(home), "hooks")
    for cause in ("disableAllHooks", "/old/bin/cly", "line 2, column 3", "trust", "No space left"):
        assert cause in text


def test_a_newer_agent_a_new_end_reason_and_a_bad_terminal_are_named(home, past):
    usage = "Options:\n  -m, --model <name>\n  --warp-drive  Go faster\n"
    home.write("bin/claude", f'#!/bin/sh\necho "99.0.0 (Claude Code)\n{usage}"\n')
    past.run("odd", "unknown", reason="meteor", flags_known=False)
    found = findings(home, env={"CLY_LAUNCHER": "nope {cmd}"})
    assert said(found, "version").endswith("would drop: --warp-drive.")
    assert "meteor" in said(found, "internals") and "flags are lost" in said(found, "internals")
    assert "nope" in said(found, "terminal")


def test_a_broken_config_is_one_finding_and_the_other_checks_still_run(home, past):
    home.configure("[exclude\n")
    home.state.chmod(0o755)
    found = findings(home)
    assert "line 1" in said(found, "config")
    assert set(found) == {"config", "folders"}
