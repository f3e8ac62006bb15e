"""Sessions that the real CLIs held are moved, and the real CLIs resume them."""

import json
import os
import re
import sqlite3
import time
from contextlib import closing

import pytest

from tests.rig.moving import fake_secret, restore, save
from tests.rig.tmux import Tmux
from tests.rig.waiting import wait_until

slow = pytest.mark.slow
FIVE = ["claude", "codex", "gemini", "qwen", "opencode"]
FIRST = "Why does the pool run dry?"
ANSWER = "It holds five connections."


@pytest.fixture(autouse=True)
def script(model):
    model.script[FIRST] = f"[[think Look first.]] [[run echo $PWD/pool.py]] [[say {ANSWER}]]"


def heard(model, prompt):
    """All that the model was sent along with this prompt."""
    requests = [each for each in model.requests if prompt in each.prompt and each.tools]
    assert requests, f"the model was never asked {prompt!r}"
    return requests[-1].text


def said(home, session_id):
    home.cly("document")
    return [text.replace('"', "").strip() for _, text in home.prose(session_id)]


def repository(agents, name):
    directory = agents.trust(name)
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    for words in (["init", "-b", "main"], [*identity, "commit", "--allow-empty", "-m", name]):
        assert agents.home.run("git", *words, cwd=directory).status == 0
    return directory


def delete_copy(agents, agent, session_id):
    if agent == "opencode":
        agents.run("opencode", "session", "delete", session_id)
        return
    copies = list((agents.home / f".{agent}").rglob(f"*{session_id[:8]}*.jsonl"))
    assert copies
    for copy in copies:
        copy.unlink()


@pytest.mark.parametrize("agent", ["claude", *(pytest.param(a, marks=slow) for a in FIVE[1:])])
def test_resumes_on_another_machine_and_grows_as_the_same_session(
    agent, agents, other_agents, model
):
    old, new = repository(agents, "code/api"), repository(other_agents, "src/my api.v2_é")
    session = agents.turn(agent, FIRST)
    report = restore(other_agents.home, save(agents.home, session), cwd=new)
    assert (report["status"], report["residual_origin_paths"]) == ("restored", [])

    assert other_agents.turn(agent, "Go on there.", resume=session, cwd=new) == session

    text = heard(model, "Go on there.")
    assert FIRST in text and ANSWER in text and f"{new}/pool.py" in text
    assert str(old) not in text
    assert said(other_agents.home, session) == [FIRST, ANSWER, "Go on there.", "Echo: Go on there."]
    assert len(other_agents.home.sessions()) == 1


@slow
@pytest.mark.parametrize("agent", FIVE)
def test_round_trip_advances_the_original_and_keeps_its_secret(agent, agents, other_agents, model):
    secret, new = fake_secret(), other_agents.trust("src/api")
    session = agents.turn(agent, f"{FIRST} The token is {secret} here.")
    restore(other_agents.home, save(agents.home, session), "--into", new)
    other_agents.turn(agent, "Second turn.", resume=session, cwd=new)
    text = heard(model, "Second turn.")
    assert ANSWER in text and "[REDACTED:" in text and secret not in text

    ref = save(other_agents.home, session)
    assert restore(agents.home, ref)["local_copy"] == "behind"
    assert restore(agents.home, ref, status=3)["local_copy"] == "equal"
    agents.turn(agent, "Third turn.", resume=session)

    text = heard(model, "Third turn.")
    assert ANSWER in text and "Second turn." in text
    # Gemini restates its whole history at each resume, and the last statement counts.
    assert secret in text or agent == "gemini"
    assert len(said(agents.home, session)) == 6 and len(agents.home.sessions()) == 1


@slow
@pytest.mark.parametrize("agent", FIVE)
def test_deleted_session_comes_back_from_the_library(agent, agents, model):
    home = agents.home
    session = agents.turn(agent, f"{FIRST} The token is {fake_secret()} here.")
    home.cly("document")
    delete_copy(agents, agent, session)

    assert restore(home, session[:13])["local_copy"] == "missing"
    agents.turn(agent, "Go on.", resume=session)

    assert ANSWER in heard(model, "Go on.")
    assert said(home, session)[1:] == [ANSWER, "Go on.", "Echo: Go on."]
    assert len(home.sessions()) == 1


@slow
@pytest.mark.parametrize("agent", FIVE)
def test_new_id_gives_a_second_session_and_leaves_the_first(agent, agents, model):
    home = agents.home
    session = agents.turn(agent, FIRST)
    copy = restore(home, save(home, session), "--new-id")["session_id"]
    assert copy != session

    assert agents.turn(agent, "In the copy.", resume=copy) == copy

    assert ANSWER in heard(model, "In the copy.")
    assert said(home, copy) == [FIRST, ANSWER, "In the copy.", "Echo: In the copy."]
    assert said(home, session) == [FIRST, ANSWER]


@slow
@pytest.mark.parametrize("agent", FIVE)
def test_directory_whose_encoded_name_passes_200_characters(agent, agents, other_agents, model):
    def long(home, letter):
        return f"{letter * 100}/😀é/{letter * (115 - len(str(home.path)))}"

    new = other_agents.trust(long(other_agents.home, "n"))
    session = agents.turn(agent, FIRST, cwd=long(agents.home, "o"))
    path = restore(other_agents.home, save(agents.home, session), "--into", new)["path"]

    other_agents.turn(agent, "Go on.", resume=session, cwd=new)

    assert len(str(new)) > 200 and f"{new}/pool.py" in heard(model, "Go on.")
    assert agent == "opencode" or "Go on." in path.read_text()


@slow
def test_codex_fork_of_a_fork_resumes_with_its_ancestors(agents, other_agents, model):
    def fork(parent, prompt):
        words = ["exec", "--json", "--skip-git-repo-check", "fork", parent, "--", prompt]
        return re.search(r'"thread_id":"([^"]+)"', agents.run("codex", *words).out)[1]

    root = agents.turn("codex", f"{FIRST} The token is {fake_secret()} here.")
    middle = fork(root, "In the middle.")
    leaf = fork(middle, "In the leaf.")
    agents.turn("codex", "Only in the root.", resume=root)
    new = other_agents.trust("a/much/longer/directory")

    restore(other_agents.home, save(agents.home, leaf), "--into", new)
    other_agents.turn("codex", "Go on.", resume=leaf, cwd=new)

    text = heard(model, "Go on.")
    assert all(each in text for each in (f"{new}/pool.py", "In the middle.", "Echo: In the leaf."))
    rollouts = "".join(path.read_text() for path in other_agents.home.path.rglob("rollout-*"))
    assert "Only in the root." not in rollouts

    # The whole root arrives later, and the fork's offsets into it stay true.
    assert restore(other_agents.home, save(agents.home, root))["local_copy"] == "behind"
    other_agents.turn("codex", "Once more.", resume=leaf, cwd=new)
    text = heard(model, "Once more.")
    assert ANSWER in text and "Only in the root." not in text

    # At home the parents have their secret, so the offsets differ again.
    copy = restore(agents.home, save(other_agents.home, leaf), "--new-id")["session_id"]
    agents.turn("codex", "At home.", resume=copy)
    text = heard(model, "At home.")
    assert fake_secret() in text and "Echo: Once more." in text


@slow
@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_subagents_travel_also_under_a_new_id(agent, agents, other_agents, model):
    task = json.dumps({"description": "d", "prompt": "Count files.", "subagent_type": "general"})
    call = f"tool task {task}" if agent == "opencode" else "agent Count files."
    model.script["Delegate it."] = f"[[{call}]] [[sleep 2]] [[say Delegated.]]"
    session = agents.turn(agent, "Delegate it.")
    ref, other = save(agents.home, session), other_agents.home
    new = other_agents.trust("src/api")

    ids = [restore(other, ref, *flag, cwd=new)["session_id"] for flag in ([], ["--new-id"])]
    other_agents.turn(agent, "Go on.", resume=ids[1], cwd=new)

    assert "Delegated." in heard(model, "Go on.")
    assert sorted(ids) == sorted(
        each["session_id"] for each in other.json("list", "--all")["sessions"]
    )
    for each in ids:
        held = other.git(
            "grep",
            "-l",
            "Echo: Count files.",
            "HEAD",
            "--",
            f"*{each.lower()[:8]}*" if agent != "opencode" else f"*{each}*",
        )
        assert "subagents" in held


@slow
@pytest.mark.parametrize("agent", FIVE)
def test_old_session_survives_the_clean_up_and_is_in_the_picker(agent, agents, other_agents, model):
    session = agents.turn(agent, FIRST)
    age(agents.home, agent)
    other, new = other_agents.home, other_agents.trust("src/api")
    if agent == "gemini":  # As it starts it asks for a summary, which then names the session.
        model.respond = lambda request: FIRST
    with Tmux(other) as tmux:
        if agent == "codex":  # Once its database has a thread to show, it looks for no others.
            pane = tmux.start_agent(other_agents, agent, "--no-daemon", cwd=new)
            pane.submit("Something else.").wait_for("Echo: Something else.")
            tmux.crash()
        path = restore(other, save(agents.home, session), "--into", new)["path"]
        words = {"codex": ["resume", "--no-daemon"], "gemini": [], "opencode": []}
        pane = tmux.start(agent, *words.get(agent, ["--resume"]), cwd=new)
        if agent in ("gemini", "opencode"):
            pane.wait_for(re.compile("Type your message|Ask anything"))
            pane.type("/resume" if agent == "gemini" else "/sessions")
            pane.wait_for(re.compile("Browse|Switch session")).press("Enter")
        pane.wait_for(FIRST if agent != "opencode" else "Aged title")
    assert path.exists()


@slow
def test_bundle_does_not_bring_codex_full_access(agents, other_agents):
    session = agents.turn("codex", FIRST)  # with --sandbox danger-full-access
    other, new = other_agents.home, other_agents.trust("src/api")
    other_agents.turn("codex", "Something else.", cwd=new)
    path = restore(other, save(agents.home, session), "--into", new)["path"]

    with Tmux(other) as tmux:
        pane = tmux.start_agent(other_agents, "codex", "resume", "--no-daemon", session, cwd=new)
        pane.wait_for(ANSWER).submit("Go on.").wait_for("Echo: Go on.")

    records = map(json.loads, path.read_text().splitlines())
    turn = [each["payload"] for each in records if each["type"] == "turn_context"][-1]
    assert turn["approval_policy"] == "on-request"
    assert turn["active_permission_profile"] == {"id": ":workspace"}


@slow
def test_codex_shows_a_deleted_and_restored_thread_whose_offsets_have_moved(agents, tmux):
    session = agents.turn("codex", f"{FIRST} The token is {fake_secret()} here.")
    agents.home.cly("document")
    delete_copy(agents, "codex", session)
    restore(agents.home, session)
    agents.turn("codex", "Go on.", resume=session)

    pane = tmux.start("codex", "resume", "--no-daemon", session, cwd=agents.trust("code/api"))

    pane.wait_for(ANSWER).wait_for("[REDACTED:").wait_for("Echo: Go on.")


def age(home, agent):
    """Make every session of the agent a year old."""
    year = time.gmtime().tm_year
    for path in (home / f".{agent}").rglob("*.jsonl"):
        path.write_text(path.read_text().replace(f'"{year}-', f'"{year - 1}-'))
        os.utime(path, (time.time() - 365 * 86400,) * 2)
    for path in home.path.rglob("opencode.db"):
        with closing(sqlite3.connect(path)) as database, database:
            database.execute(
                "UPDATE session SET title = 'Aged title', time_updated = time_updated - 3e10"
            )


@slow
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_open_session_is_refused(agent, agents, tmux, model):
    home = agents.home
    home.env["CLY_NATIVE_DISCOVERY"] = "0"
    session = agents.turn(agent, FIRST)
    ref = save(home, session)
    words = ["cly", "claude", "--resume"] if agent == "claude" else ["codex", "resume"]
    pane = tmux.start(*words, session, cwd=agents.trust("code/api"))
    pane.wait_for(ANSWER).wait_ready(agent)

    wait_until(lambda: restore(home, ref, status=None)["code"] == "session-open", "a refusal")


@slow
@pytest.mark.parametrize(("source", "target"), [("claude", "codex"), ("codex", "claude")])
def test_handoff_is_resumed_by_the_other_agent(source, target, agents, tmux, model):
    home = agents.home
    session = agents.turn(source, FIRST)
    new = home.json("handoff", session, "--to", target)["session_id"]

    pane = tmux.start(
        target,
        *(["resume", "--no-daemon"] if target == "codex" else ["--resume"]),
        cwd=agents.trust("code/api"),
    )
    pane.wait_for(FIRST).press("Enter").wait_for(ANSWER)
    tmux.crash()
    assert agents.turn(target, "Go on.", resume=new) == new

    text = heard(model, "Go on.")
    assert text.index(FIRST) < text.index(ANSWER) and "Look first." not in text
    prose = said(home, new)
    assert prose[0] == FIRST and prose[2:] == [ANSWER, "Go on.", "Echo: Go on."]


@slow
@pytest.mark.parametrize(
    ("target", "tool", "key", "question"),
    [
        ("gemini", "read_file", "file_path", None),
        ("qwen", "read_file", "file_path", None),
        ("opencode", "read", "filePath", "Permission required"),
        ("copilot", "view", "path", "Do you trust"),
        ("pi", "read", "path", None),
        ("kimi", "Read", "path", "Trust this folder?"),
    ],
)
def test_handoff_starts_another_agent_which_can_read_the_file(
    target, tool, key, question, agents, tmux, model
):
    def read_it(request):
        named = re.search(r"Read the file (\S+) in full", request.prompt) if request.tools else None
        return named and f"[[tool {tool} {json.dumps({key: named[1]})}]] [[say Caught up.]]"

    session = agents.turn("claude", FIRST)
    model.respond = read_it

    pane = tmux.start("cly", "handoff", session, "--to", target)
    if question:
        pane.wait_for(question).press("Enter")
    if target == "kimi":
        pane.wait_for("context: ").submit(re.search("Read the file .*", pane.screen())[0])
    pane.wait_for("Caught up.")

    assert ANSWER in heard(model, "Read the file")
