"""A restore that meets a settings file which cannot be read."""

import json
from pathlib import Path

import pytest

from tests.rig.bundles import ID, archive, lines

GEMINI_CHAT = lines(
    {"sessionId": ID, "projectHash": "0", "startTime": "2026-01-01T00:00:00Z"},
    {"id": "a", "type": "user", "content": "Hi."},
)


@pytest.mark.parametrize(
    ("config", "provider", "warnings"),
    [
        ("", "openai", 0),
        ("[model_providers.inhouse]", "inhouse", 0),
        ("tui = {\n  animations = false,\n}", "openai", 0),
        ("[model_providers.inhouse", "inhouse", 1),
        ("a = " + "[" * 5000, "inhouse", 1),
    ],
    ids=["empty", "sound", "TOML 1.1", "cut short", "too deep"],
)
def test_codex_thread_keeps_its_provider_when_the_config_is_unreadable(
    config, provider, warnings, offer, home
):
    path = home.write(".codex/config.toml", config)
    meta = {"id": ID, "cwd": "/old", "model_provider": "inhouse"}
    rollout = lines({"type": "session_meta", "payload": meta})

    outcome = offer(archive({"rollout.jsonl": rollout}, agent="codex", directory="/old"))

    assert json.loads(Path(outcome.path).read_text())["payload"]["model_provider"] == provider
    assert [str(path) in warning for warning in outcome.warnings] == [True] * warnings
    assert path.read_text() == config


def test_gemini_takes_no_folder_that_an_unreadable_registry_may_have_given_away(offer, home):
    registry = home.write(".gemini/projects.json", '{"projects": {"/other/api": "api"')
    theirs = home.write(".gemini/tmp/api/logs.json", "[]")
    (home / "api").mkdir()

    outcome = offer(archive({"chat.jsonl": GEMINI_CHAT}, agent="gemini"), into=str(home / "api"))

    assert Path(outcome.path).parent == home / ".gemini/tmp/api-1/chats"
    assert list(theirs.parent.iterdir()) == [theirs]
    assert registry.read_text() == '{"projects": {"/other/api": "api"'
    assert f"{registry} cannot be read" in outcome.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["resume ID", "resume ID --dry-run", "recover ID", "snapshot restore"]
)
def test_every_command_that_puts_a_history_back_names_the_broken_config(command, home, desk):
    history = desk.codex().history
    home.cly("snapshot")
    home.cly("document")
    desk.crash()
    history.path.unlink()
    config = home.write(".codex/config.toml", "[model_providers.inhouse")
    home.write("bin/codex", "#!/bin/sh\n")

    done = home.cly(*command.replace("ID", history.id).split())

    assert (done.out + done.err).count(f"{config} cannot be read") == 1
