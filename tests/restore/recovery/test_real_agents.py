"""Real agent CLIs in a private tmux server, ended in every way, and brought back."""

import os
import re
import signal
from contextlib import suppress

import psutil
import pytest

from tests.rig.home import CLY
from tests.rig.processes import is_alive, kill_family
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.slow

READY = re.compile("Type your message")


@pytest.fixture(autouse=True)
def trusted_directories(agents):
    """Before any agent runs: one that does can write its own view of the trust over ours."""
    for name in ("api", "hup", "term", "kill", "exit", "job", "alone", "shared"):
        agents.trust(f"code/{name}")


def listed(home):
    """By the name of its directory, each registered session."""
    sessions = home.json("ps", "--all")["sessions"]
    return {os.path.basename(session["directory"]): session for session in sessions}


def wait_for_statuses(home, **expected):
    def statuses():
        return {name: session["status"] for name, session in listed(home).items()}

    wait_until(lambda: statuses() == expected, lambda: f"{expected}, not {statuses()}")


def ask(pane, prompt):
    """Some agents ignore an Enter that comes soon after a paste."""
    answer = f"Echo: {prompt}"
    pane.submit(prompt)
    wait_until(lambda: answer in pane.screen() or not pane.press("Enter"), pane.screen, interval=1)


def tell_secret(pane, home, name):
    """Say something that only this conversation knows, and wait until it is on the disk."""
    ask(pane, f"the word of {name} is {name[::-1]}")
    answer = f"Echo: the word of {name}"
    stores = ".claude/projects", ".codex/sessions", ".gemini/tmp", ".qwen/projects"
    wait_until(
        lambda: any(
            answer in path.read_text(errors="replace")
            for store in stores
            for path in (home / store).rglob("*.jsonl")
        ),
        "the answer in the history",
    )
    return pane


def reopened(tmux, names):
    """The windows that cly opened, by the name of their directory."""

    def windows():
        panes = [pane for pane in tmux.panes() if pane.fact("session_name") == "cly"]
        found = {os.path.basename(pane.fact("pane_current_path")): pane for pane in panes}
        return found if len(panes) == len(names) and found.keys() == set(names) else None

    return wait_until(windows, f"windows for {names}")


def remembered(pane, model, name):
    """Ask again; the model must be sent the earlier turn. Returns that request."""
    ask(pane, f"once more {name}")
    request = next(each for each in model.asked(f"once more {name}") if each.tools)
    assert f"the word of {name} is {name[::-1]}" in request.text
    return request


def arguments(home, name):
    return psutil.Process(listed(home)[name]["pid"]).cmdline()


def holds(words, part):
    return any(words[at : at + len(part)] == part for at in range(len(words)))


def trust_hooks(pane):
    """Answer Codex's question as its user would."""
    pane.wait_for("Trust all and continue")
    # Keys that come as the dialog opens are thrown away.
    wait_until(lambda: "› 2." in pane.screen() or not pane.press("Down"), "a move", interval=3)
    return pane.press("Enter").wait_ready("codex")


@pytest.mark.timeout(600)
def test_claude_sessions_that_died_come_back_and_the_closed_one_does_not(home, agents, tmux, model):
    home.env["IS_SANDBOX"] = "1"  # Claude Code refuses a bypass to root anywhere else.
    original = home.write(".claude/settings.json", '{"skipDangerousModePermissionPrompt": true}')
    before = original.read_bytes()
    home.cly("install", "--agent", "claude")
    extra = agents.trust("code/shared libs")
    kept = {
        "hup": ["--model", "claude-opus-4-1"],
        "term": ["--append-system-prompt", 'Answer in $(rhyme); it\'s "kind".'],
        "kill": ["--add-dir", str(extra)],
        "exit": [],
    }
    bypass = {
        "hup": ["--dangerously-skip-permissions"],
        "term": ["--permission-mode", "bypassPermissions"],
        "kill": ["--settings", '{"permissions": {"defaultMode": "bypassPermissions"}}'],
        "exit": [],
    }
    panes = {}
    for name, flags in kept.items():
        panes[name] = tmux.start_agent(agents, "claude", *flags, *bypass[name], cwd=f"code/{name}")
        assert ("bypass permissions on" in panes[name].screen()) == bool(bypass[name])
        tell_secret(panes[name], home, name)
    agents.turn("claude", "a headless job", cwd="code/job")
    wait_for_statuses(home, hup="live", term="live", kill="live", exit="live")
    ids = {name: session["session_id"] for name, session in listed(home).items()}

    for name, number in ("hup", signal.SIGHUP), ("term", signal.SIGTERM), ("kill", signal.SIGKILL):
        os.kill(panes[name].pid, number)
    panes["exit"].submit("/exit")
    for pane in panes.values():
        pane.wait_exit()
    wait_for_statuses(home, hup="interrupted", term="interrupted", kill="killed", exit="closed")
    wait_until(lambda: ids["exit"] in [s["session_id"] for s in home.sessions()], "the capture")

    picker = tmux.start(CLY, "recover", env={"TMUX": ""}).wait_for("Enter open 3 selected")
    assert picker.press("Enter").wait_exit() == 0
    for name, pane in reopened(tmux, ["hup", "term", "kill"]).items():
        assert "bypass permissions on" not in pane.wait_ready("claude").screen()
        request = remembered(pane, model, name)
        words = arguments(home, name)
        assert holds(words, [*kept[name], "--resume", ids[name]])
        assert not any("bypass" in word or "dangerously" in word for word in words)
        assert name != "term" or kept["term"][1] in request.text
    wait_for_statuses(home, hup="live", term="live", kill="live", exit="closed")
    assert home.json("recover", "--all", "--tmux", status=3)["code"] == "nothing-to-recover"
    findings = home.json("doctor", status=None)["findings"]
    assert [each["status"] for each in findings if each["check"] == "internals"] == ["ok"] * 4
    home.cly("uninstall")
    assert original.read_bytes() == before


def test_install_registers_a_running_claude_and_a_fork_leaves_it_alone(home, agents, tmux, model):
    pane = tell_secret(tmux.start_agent(agents, "claude", "--effort", "low"), home, "api")
    discovering = {"CLY_NATIVE_DISCOVERY": "1"}
    assert home.json("install", "--agent", "claude", env=discovering)["registered"] == 1
    original = listed(home)["api"]
    assert holds(original["command"], ["--effort", "low"])

    home.cly("recover", "--fork", "--tmux")
    copy = reopened(tmux, ["api"])["api"].wait_ready("claude")
    remembered(copy, model, "api")
    tmux("kill-window", "-t", copy.name)

    def sessions():
        return {s["forked_from"]: s for s in home.json("ps", "--all")["sessions"]}

    wait_until(lambda: sessions()[original["session_id"]]["status"] != "live", "the copy's end")
    forgotten = home.json("forget", "--forks")["sessions"]
    assert [each["session_id"] == original["session_id"] for each in forgotten] == [False]
    assert (sessions()[None]["status"], sessions()[None]["pid"]) == ("live", pane.pid)


@pytest.mark.timeout(600)
def test_codex_launched_through_cly_comes_back(home, agents, tmux, model):
    bypass = {
        "hup": ["--dangerously-bypass-approvals-and-sandbox"],
        "term": ["--sandbox", "danger-full-access", "-a", "never"],
        "kill": ["-c", 'sandbox_mode="danger-full-access"'],
        "exit": [],
    }
    panes = {}
    for name, flags in bypass.items():
        command = [CLY, "codex", "--model", f"loopback-model-{name}", *flags]
        panes[name] = tmux.start(*command, cwd=agents.trust(f"code/{name}")).wait_ready("codex")
        tell_secret(panes[name], home, name)
    wait_for_statuses(home, hup="live", term="live", kill="live", exit="live")
    ids = {name: session["session_id"] for name, session in listed(home).items()}

    for name, number in ("hup", signal.SIGHUP), ("term", signal.SIGTERM), ("kill", signal.SIGKILL):
        os.killpg(panes[name].pid, number)
    panes["exit"].submit("/exit")
    wait_for_statuses(home, hup="interrupted", term="interrupted", kill="killed", exit="closed")

    home.cly("recover", "--all", "--tmux")
    for name, pane in reopened(tmux, ["hup", "term", "kill"]).items():
        request = remembered(pane.wait_ready("codex"), model, name)
        assert request.body["model"] == f"loopback-model-{name}"
        assert holds(arguments(home, name), ["resume", ids[name]])
        assert not any("danger" in word for word in arguments(home, name))
        assert [is_unsandboxed(turn) for turn in codex_turns(home, ids[name])] == [True, False]


def codex_turns(home, session_id):
    lines = next((home / ".codex/sessions").rglob(f"*{session_id}.jsonl")).read_text().splitlines()
    return [line for line in lines if '"type":"turn_context"' in line]


def is_unsandboxed(turn):
    return '"permission_profile":{"type":"disabled"}' in turn


@pytest.mark.timeout(600)
def test_plain_codex_comes_back_once_its_user_trusts_the_hooks(home, agents, tmux, model):
    config = (home / ".codex/config.toml").read_bytes()
    home.cly("install", "--agent", "codex")
    assert (home / ".codex/config.toml").read_bytes() == config

    def trust_finding():
        findings = home.json("doctor", status=None)["findings"]
        return next(each["status"] for each in findings if "hooks.json" in each["message"])

    assert trust_finding() == "warning"
    alone = ["codex", "--no-daemon", "--model", "loopback-model-own"]
    panes = {"alone": trust_hooks(tmux.start(*alone, cwd=agents.trust("code/alone")))}
    assert trust_finding() == "ok"
    panes["exit"] = tmux.start_agent(agents, "codex", "--no-daemon", cwd="code/exit")
    panes["shared"] = tmux.start_agent(agents, "codex", "--yolo", cwd="code/shared")
    for name, pane in panes.items():
        tell_secret(pane, home, name)
    panes["exit"].submit("/exit").wait_exit()
    wait_for_statuses(home, alone="live", exit="closed", shared="live")
    running = home.json("snapshot", "status", env={"CLY_NATIVE_DISCOVERY": "1"})["sessions"]
    assert listed(home)["shared"]["session_id"] in [run["session_id"] for run in running]

    daemons = agents.codex_daemons()
    assert daemons
    for daemon in daemons:
        kill_family(daemon)
    tmux.crash()
    wait_for_statuses(home, alone="killed", exit="closed", shared="killed")
    home.cly("recover", "--all", "--tmux")
    windows = reopened(tmux, ["alone", "shared"])
    requests = {n: remembered(pane.wait_ready("codex"), model, n) for n, pane in windows.items()}
    assert requests["alone"].body["model"] == "loopback-model-own"
    turns = codex_turns(home, listed(home)["shared"]["session_id"])
    assert [is_unsandboxed(turn) for turn in turns] == [True, False]


@pytest.mark.timeout(600)
@pytest.mark.parametrize("agent", ["gemini", "qwen"])
def test_a_closed_window_comes_back_although_the_agent_calls_it_an_exit(
    agent, home, agents, tmux, model
):
    home.cly("install", "--agent", agent)
    flags = ["--model", "gemini-2.5-pro" if agent == "gemini" else "loopback-other"]
    panes = {}
    for name in ("hup", "exit"):
        pane = tmux.start(agent, *flags, "--yolo", cwd=agents.trust(f"code/{name}"))
        panes[name] = tell_secret(pane.wait_for(READY), home, name)
    wait_for_statuses(home, hup="live", exit="live")
    wait_until(
        lambda: panes["exit"].press("C-d").fact("pane_dead") == "1", "its exit", interval=0.3
    )
    job = panes["hup"].pid
    family = psutil.Process(job).children(recursive=True)
    tmux("kill-window", "-t", panes["hup"].name)
    with suppress(ProcessLookupError):
        os.killpg(job, signal.SIGHUP)  # As the window's shell would pass it on.
    wait_until(lambda: not any(map(is_alive, family)), "the client's end")
    wait_until(lambda: listed(home)["hup"]["status"] != "live", "its status")
    assert listed(home)["exit"]["status"] == "closed"

    assert len(home.json("recover", "--all", "--tmux")["sessions"]) == 1
    pane = reopened(tmux, ["hup"])["hup"].wait_for(READY)
    pane.wait_for("Echo: the word of hup")  # Gemini CLI takes a prompt before it has resumed.
    remembered(pane, model, "hup")
    assert holds(arguments(home, "hup"), [*flags, "--resume", listed(home)["hup"]["session_id"]])
    assert "YOLO" not in pane.screen()


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_picker_resumes_a_session_that_the_agent_has_deleted(agent, home, agents, tmux, model):
    session_id = agents.turn(agent, "the word of api is ipa")
    home.cly("document")
    for path in home.path.glob(f".{agent}/**/*{session_id}.jsonl"):
        path.unlink()
    pane = tmux.start(CLY).wait_for("Echo: the word").press("Enter").wait_ready(agent)
    remembered(pane, model, "api")
    assert listed(home)["api"]["session_id"] == session_id
