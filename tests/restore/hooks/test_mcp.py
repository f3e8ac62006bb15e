"""Registering the MCP server in the agents' settings."""

import codecs
import re

import pytest

from cly.restore.hooks import mcp

FILES = {
    "claude": (".claude.json", '{\n  "theme": "dark" // mine\n}\n', ('"dark"', '"light"')),
    "codex": (".codex/config.toml", '[mcp_servers.mine]\ncommand = "dark"\n', ("dark", "light")),
}
SAVED_AS = {
    "plain": str.encode,
    "BOM and CRLF": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
}


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize("agent", FILES)
def test_a_file_comes_back_byte_for_byte(home, agent, saved):
    name, text, _ = FILES[agent]
    path = home.write(name, saved(text))
    assert [mcp.register(agent, dry_run=False).action for _ in "12"] == ["added", "unchanged"]
    assert [each.action for each in mcp.unregister_all(dry_run=False)] == ["removed"]
    assert path.read_bytes() == saved(text)


@pytest.mark.parametrize("agent", FILES)
def test_a_later_change_stays(home, agent):
    name, text, change = FILES[agent]
    path = home.write(name, text)
    mcp.register(agent, dry_run=False)
    path.write_text(path.read_text().replace(*change))
    mcp.unregister_all(dry_run=False)
    assert path.read_text().strip() == text.replace(*change).strip()


@pytest.mark.parametrize("text", ["[broken", "mcp_servers = {mine = {}}", "mcp_servers = 1"])
def test_settings_that_cannot_take_the_server_are_left_alone(home, text):
    path = home.write(".codex/config.toml", text)
    assert mcp.register("codex", dry_run=False).problem.code == "settings-invalid"
    assert path.read_text() == text


@pytest.mark.parametrize("agent", ["claude", "gemini", "qwen", "opencode", "copilot"])
def test_the_real_agent_lists_the_server(agents, agent):
    assert mcp.register(agent, dry_run=False).action == "added"
    listed = agents.run(agent, "mcp", "list")
    assert re.search(r"(?<![/\w-])cly\b", listed.out + listed.err)
