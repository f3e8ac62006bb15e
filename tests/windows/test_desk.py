"""Hooks, the launcher and setup under Wine."""

import json

import pytest

from tests.rig.transcripts import ClaudeTranscript
from tests.rig.wine import BASE, on_windows

pytestmark = pytest.mark.slow

NO_PERCENT = pytest.mark.skip(
    reason="Wine 8's cmd still expands a variable that is split by the empty `%cd:~,%`, "
    "which is how Rust's standard library also quotes for Windows' cmd.exe"
)
# Runs its start hook through a shell, from the settings that `cly install` wrote.
GEMINI = """
import json, os, subprocess
settings = json.load(open(os.path.expanduser("~/.gemini/settings.json"), encoding="utf-8"))
command = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
event = {"hook_event_name": "SessionStart", "session_id": "abc", "cwd": os.getcwd()}
subprocess.run(command, shell=True, input=json.dumps(event).encode(), check=True)
print(os.getpid())
"""


def test_a_hook_in_a_virtual_environment_records_its_agent(windows):
    windows.write(".gemini/settings.json", "{}")
    windows.cly("install", "--agent", "gemini")
    agent = windows.write("npm/gemini", GEMINI)
    ran = windows.run(*windows.command(BASE / "python.exe", agent, "--model", "pro"))
    assert ran.status == 0, ran.err
    [start] = map(json.loads, (windows.state / "runs.jsonl").read_text().splitlines())
    assert (start["agent"], start["session_id"]) == ("gemini", "abc")
    assert start["process"].startswith(f"{ran.out.strip()}:")
    assert start["flags"] == ["--model", "pro"]


@pytest.mark.parametrize(
    "words",
    [
        ["two words", "a&b", "x|y", "<in>", "(a)", "a^b", "é", "", "back\\"],
        ['say "hi"'],
        pytest.param(["%PATH%"], marks=NO_PERCENT),
    ],
    ids=["operators", "quotes", "percent"],
)
def test_arguments_pass_through_a_cmd_file_intact(windows, words):
    windows.write("npm/record.py", "import json, sys; print(json.dumps(sys.argv[1:]))")
    windows.write("npm/claude.cmd", f'@"{on_windows(BASE)}\\python.exe" "%~dp0record.py" %*\r\n')
    windows.env["WINEPATH"] += f";{on_windows(windows / 'npm')}"
    assert json.loads(windows.cly("claude", *words).out)[-len(words) :] == words


def test_setup_starts_the_service_and_uninstall_takes_everything_back(windows):
    transcript = ClaudeTranscript(windows).turn("one", "yes")
    settings = windows.write(".claude/settings.json", '{"model": "opus"}')
    startup = windows / "AppData/Roaming/Microsoft/Windows/Start Menu/Programs/Startup"
    try:
        # Read by line, since Wine hands its own standard error on to the service.
        with windows.start(windows.wine.cly, "--json", "setup", "--yes") as setup:
            steps = json.loads(setup.stdout.readline())["steps"]
        done = {each["step"] for each in steps if each["status"] == "done"}
        assert done >= {"capture", "hooks", "mcp", "login", "collector"}, steps
        assert "cly.exe hook claude" in settings.read_text()
        assert "cly.exe" in (startup / "cly-service.cmd").read_text()
        assert windows.json("status", status=None)["collector"]["pid"]
    finally:
        windows.cly("uninstall", "--all", "--yes")
    assert settings.read_text() == '{"model": "opus"}'
    assert not list(startup.glob("*"))
    assert transcript.id in windows.git("ls-tree", "-r", "--name-only", "main")
