"""Where readers look, and what belongs to one session."""

import os

import pytest

from tests.ingest.agents import archive
from tests.ingest.agents.archive import OTHER, SESSION, TURNS, only_session, prose, spoken
from tests.ingest.agents.formats import DIRECTORY, FORMATS, document


@pytest.mark.parametrize(
    "name, usual, variable, below",
    [
        ("gemini", ".gemini", "GEMINI_CLI_HOME", ".gemini"),
        ("qwen", ".qwen", "QWEN_HOME", ""),
        ("qwen", ".qwen", "QWEN_RUNTIME_DIR", ""),
        ("opencode", ".local/share/opencode", "CLY_OPENCODE_HOME", ""),
        ("opencode", ".local/share/opencode", "XDG_DATA_HOME", "opencode"),
        ("opencode", ".local/share/opencode/opencode.db", "OPENCODE_DB", ""),
        ("copilot", ".copilot", "COPILOT_HOME", ""),
        ("pi", ".pi/agent", "PI_CODING_AGENT_DIR", ""),
        ("pi", ".pi/agent/sessions/--api--", "PI_CODING_AGENT_SESSION_DIR", ""),
        ("kimi", ".kimi-code", "KIMI_CODE_HOME", ""),
        ("kimi_wire", ".kimi", "KIMI_SHARE_DIR", ""),
        ("muse", ".local/share/muse", "CLY_MUSE_HOME", ""),
        ("cursor", ".cursor", "CURSOR_DATA_DIR", ""),
        ("cline", ".cline", "CLINE_DIR", ""),
        ("cline", ".cline/data", "CLINE_DATA_DIR", ""),
        ("cline", ".cline/data/sessions", "CLINE_SESSION_DATA_DIR", ""),
        ("aider", f"code/{SESSION}/.aider.chat.history.md", "AIDER_CHAT_HISTORY_FILE", ""),
    ],
)
def test_a_variable_moves_the_store(home, monkeypatch, name, usual, variable, below):
    FORMATS[name].write(home, SESSION, TURNS)
    os.renames(home / usual, home / "moved #1?" / below)
    monkeypatch.setenv(variable, str(home / "moved #1?"))
    assert prose(only_session(FORMATS[name].agent)) == spoken(TURNS)


def test_several_accounts_are_listed_in_the_config_file(home):
    for session in (SESSION, OTHER):
        FORMATS["qwen"].write(home, session, TURNS)
        (home / ".qwen").rename(home / session[:4])
    home.configure(f'[stores]\nqwen = ["~/{SESSION[:4]}", "~/{OTHER[:4]}"]\n')
    assert {captured.session_id for captured in archive.run().sessions} == {SESSION, OTHER}


@pytest.mark.parametrize(
    "name, beside",
    [
        ("gemini", f"{SESSION}/sub.jsonl"),
        ("qwen", f"../subagents/{SESSION}/agent-1.jsonl"),
        ("kimi", "../agent-0/wire.jsonl"),
        ("kimi_wire", "subagents/a1/wire.jsonl"),
        ("muse", "subagent/1/session.jsonl"),
        ("cursor", "subagents/1.jsonl"),
        ("cline", "agent_1.messages.json"),
    ],
)
def test_a_subagent_is_a_file_of_its_parent(home, name, beside):
    path = FORMATS[name].write(home, SESSION, TURNS)
    archive.run()
    home.write(os.path.normpath(path.parent / beside), '{"text":"SUBAGENT"}\n')
    entry = only_session()
    assert prose(entry) == spoken(TURNS)
    [kept] = [name for name, data in archive.native(entry).items() if b"SUBAGENT" in data]
    assert kept.startswith("subagents/")


def test_a_resumed_older_gemini_chat_is_one_session_and_finds_its_directory(home):
    FORMATS["gemini_document"].write(home, SESSION, TURNS[:1])
    document(home, ".gemini/projects.json", {"projects": {DIRECTORY: "api"}})
    assert only_session().session.directory == DIRECTORY
    FORMATS["gemini"].write(home, SESSION, TURNS)
    assert prose(only_session()) == spoken(TURNS)


def test_each_launch_of_aider_is_a_session(home):
    path = FORMATS["aider"].write(home, "api", TURNS)
    archive.run()
    first = path.read_text()
    path.write_text(first + first + "\n# aider chat started at 2026-09-22 09:00:00\n\n> Idle  \n")
    report = archive.run()
    assert [captured.status for captured in report.sessions] == ["new"]
    assert [prose(entry) for entry in archive.entries()] == [spoken(TURNS)] * 2
