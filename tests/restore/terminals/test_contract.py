"""One contract for every terminal: the command runs, word for word, and failures are named.

A terminal that is installed is run for real, a graphical one under Xvfb. For every terminal a
stand-in program also records the call, which is read back by that terminal's documented rules.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import contextmanager

import pytest

from cly.restore.terminals import programs
from cly.restore.terminals.registry import NAMES, TERMINALS, choose_terminal
from cly.restore.terminals.terminal import Window
from cly.store.errors import ClyError
from tests.rig.programs import find, unavailable
from tests.rig.waiting import wait_until

WORDS = ["two words", "it's", '"q"', "$(touch pwned)", "$HOME", "a;", "b\\;", "#{pid}", "é日", "-x"]
TITLE = "-x #(touch pwned) $HOME; \x1b]0;api"
RECORD = """import json, os, sys
with open(sys.argv[1] + ".tmp", "w") as out: json.dump(sys.argv[2:], out)
os.rename(sys.argv[1] + ".tmp", sys.argv[1])
"""
PROGRAMS = {"terminal": "osascript", "iterm": "osascript", "launcher": "myterm"}


def after(marker):
    return lambda call: call[call.index(marker) + 1 :]


def unescaping_semicolons(call):
    return [word.replace("\\;", ";") for word in after("--")(call)]


READ_BACK = {
    "wt": unescaping_semicolons,
    "tmux": unescaping_semicolons,
    "terminal": lambda call: shlex.split(call[2])[1:],
    "konsole": lambda call: shlex.split(call[-1])[1:],
    "iterm": lambda call: shlex.split(call[2]),
    **dict.fromkeys(["kitty", "wezterm", "gnome-terminal", "zellij"], after("--")),
    **dict.fromkeys(["ghostty", "alacritty", "x-terminal-emulator"], after("-e")),
    "launcher": after("-e"),
}


def recorded(path):
    wait_until(path.exists, f"{path.name} to be written")
    return json.loads(path.read_text())


@pytest.fixture(autouse=True)
def outside_any_terminal(monkeypatch):
    markers = ("ZELLIJ", "KITTY_", "ALACRITTY_", "GNOME_TERMINAL_", "KONSOLE_", "TERM_PROGRAM")
    for name in list(os.environ):
        if name.startswith((*markers, "DISPLAY", "WAYLAND_", "DBUS_", "WT_")):
            monkeypatch.delenv(name)


@pytest.fixture
def stand_in(home, monkeypatch):
    """Puts programs on an otherwise empty PATH; returns the file that holds the last call."""
    monkeypatch.setenv("PATH", str(home / "bin"))
    script = home.write("record.py", RECORD)

    def install(program, body=None):
        body = body or f'exec {sys.executable} -S {script} {home / "call"} "$@"'
        home.write(f"bin/{program}", f"#!/bin/sh\n{body}\n").chmod(0o755)
        return home / "call"

    return install


@pytest.mark.parametrize("name", NAMES)
def test_the_command_is_passed_word_for_word(name, stand_in, monkeypatch):
    monkeypatch.setenv("CLY_LAUNCHER", "myterm --new-window -e {cmd}")
    call = stand_in(PROGRAMS.get(name, name))
    TERMINALS[name].open(Window(TITLE, ["/bin/cly", *WORDS]))
    assert READ_BACK[name](recorded(call)) == ["/bin/cly", *WORDS]
    assert not any("#(" in word or "\x1b" in word for word in recorded(call))


@pytest.mark.parametrize("name", NAMES)
def test_a_refusal_is_reported_in_the_terminals_words(name, stand_in, monkeypatch):
    monkeypatch.setenv("CLY_LAUNCHER", "myterm -e {cmd}")
    monkeypatch.setattr(programs, "_EARLY_FAILURE_SECONDS", 60)
    stand_in(PROGRAMS.get(name, name), "echo cannot open display >&2; exit 1")
    with pytest.raises(ClyError, match="cannot open display") as caught:
        TERMINALS[name].open(Window("api", ["cly", "x"]))
    assert caught.value.code == "terminal-failed"


@pytest.mark.parametrize("name", NAMES)
def test_a_missing_terminal_fails_the_preflight(name, stand_in, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(ClyError, match=name) as caught:
        choose_terminal(name)
    assert caught.value.code == "terminal-missing"


def test_ghostty_on_macos_is_asked_through_open(home, stand_in, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    (home / "Applications/Ghostty.app").mkdir(parents=True)
    call = stand_in("open")
    choose_terminal("Ghostty").open(Window("api", ["cly", *WORDS]))
    assert recorded(call)[:3] == ["-na", "Ghostty.app", "--args"]
    *options, command = recorded(call)[3:]
    assert all(option.startswith("--") for option in options), "a path would open as a document"
    assert shlex.split(command.removeprefix("--initial-command=")) == ["cly", *WORDS]


def test_a_template_may_hand_the_command_to_a_shell(home, monkeypatch):
    monkeypatch.setenv("CLY_LAUNCHER", "sh -c 'exec {cmd}'")
    choose_terminal().open(Window("api", [sys.executable, "-c", RECORD, str(home / "out"), *WORDS]))
    assert recorded(home / "out") == WORDS


@pytest.mark.parametrize(
    ("template", "cause"), [("sh -e", "no {cmd}"), ("sh '{cmd}", "split"), ("nope {cmd}", "nope")]
)
def test_a_bad_template_is_explained(template, cause, monkeypatch):
    monkeypatch.setenv("CLY_LAUNCHER", template)
    with pytest.raises(ClyError, match=cause):
        choose_terminal()


@pytest.mark.parametrize(
    ("env", "graphical", "expected"),
    [
        ({}, False, "tmux"),
        ({"DISPLAY": ":9"}, False, "kitty"),
        ({"DISPLAY": ":9", "KONSOLE_VERSION": "1"}, False, "konsole"),
        ({"DISPLAY": ":9", "KONSOLE_VERSION": "1", "TMUX": "x"}, False, "tmux"),
        ({"DISPLAY": ":9", "TMUX": "x"}, True, "kitty"),
        ({"DISPLAY": ":9", "CLAUDE_BARDO_TERMINAL": "konsole"}, False, "konsole"),
        ({"CLY_TERMINAL": "TMUX", "CLAUDE_BARDO_TERMINAL": "konsole"}, False, "tmux"),
        ({"CLY_TERMINAL": "tmux", "CLAUDE_BARDO_LAUNCHER": "kitty {cmd}"}, False, "tmux"),
        ({"CLAUDE_BARDO_LAUNCHER": "kitty {cmd}"}, False, "launcher"),
    ],
)
def test_the_default_follows_the_environment(env, graphical, expected, stand_in, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    for program in ("tmux", "kitty", "konsole", "wt"):
        stand_in(program)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert choose_terminal(graphical=graphical).name == expected


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(ClyError) as caught:
        choose_terminal("hyper")
    assert (caught.value.code, caught.value.exit_status) == ("terminal-unknown", 2)
    assert "gnome-terminal" in caught.value.hint


@contextmanager
def server(*command):
    """Start a server that prints its address when it is ready."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.stdout.readline().decode().strip()
        finally:
            process.terminate()


def opens_twice(name, home):
    for number in range(2):
        command = [sys.executable, str(home.write("record.py", RECORD)), f"{home.path}/{number}"]
        choose_terminal(name).open(Window(TITLE, [*command, *WORDS]))
        assert recorded(home / str(number)) == WORDS
    assert not (home / "pwned").exists()


def require(home, monkeypatch, *names):
    """CI has tmux and xterm; the other terminals are run wherever they happen to be."""
    for name in names:
        if not find(name):
            is_expected = name in ("tmux", "x-terminal-emulator", "Xvfb")
            (unavailable if is_expected else pytest.skip)(f"{name} is not installed")
    home.provide(*names)
    monkeypatch.setenv("PATH", home.env["PATH"])


@pytest.mark.parametrize(
    ("name", "stop"),
    [
        ("tmux", "kill-server"),
        pytest.param("zellij", "kill-all-sessions --yes", marks=pytest.mark.slow),
    ],
)
def test_a_real_multiplexer_runs_the_command(name, stop, home, monkeypatch):
    require(home, monkeypatch, name)
    with tempfile.TemporaryDirectory() as sockets:  # A socket's path must be short.
        monkeypatch.setenv("TMUX_TMPDIR", sockets)
        monkeypatch.setenv("ZELLIJ_SOCKET_DIR", sockets)
        try:
            choose_terminal(name).open(Window("first", ["sleep", "200"]))
            opens_twice(name, home)
            assert f"{name} attach" in choose_terminal(name).advice()
        finally:
            subprocess.run([name, *stop.split()], capture_output=True)


def test_inside_tmux_the_window_joins_the_current_session(home, tmux):
    opening = """from cly.restore.terminals import registry, terminal
registry.choose_terminal().open(terminal.Window("api", ["sleep", "200"]))"""
    pane = tmux.start(sys.executable, "-c", opening)
    assert pane.wait_exit() == 0
    assert "api" in tmux("list-windows", "-t", pane.fact("session_id"), "-F", "#W").split()


HEAVY = ("kitty", "alacritty", "konsole", "gnome-terminal", "wezterm", "ghostty")


@pytest.mark.parametrize(
    "name", ["x-terminal-emulator", *(pytest.param(name, marks=pytest.mark.slow) for name in HEAVY)]
)
def test_a_real_graphical_terminal_runs_the_command(name, home, monkeypatch):
    require(home, monkeypatch, name, "Xvfb")
    (home / "run").mkdir(mode=0o700)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home / "run"))
    monkeypatch.setenv("NO_AT_BRIDGE", "1")
    with server("Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "800x600x24") as display:
        monkeypatch.setenv("DISPLAY", f":{display}")
        if name == "x-terminal-emulator":
            opens_twice(name, home)
            return
        require(home, monkeypatch, "dbus-daemon")
        with server("dbus-daemon", "--session", "--print-address") as bus:
            monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", bus)
            opens_twice(name, home)
