"""Capture of what the real Claude Code and Codex write in headless turns."""

import base64
import json
import random

import pytest

from tests.rig.corpus.author import noise_png
from tests.rig.waiting import wait_until

slow = pytest.mark.slow
both = pytest.mark.parametrize("agent", ["claude", "codex"])


def exchange(prompt, *answers):
    return [("user", prompt), *(("assistant", answer) for answer in answers)]


def echoed(*prompts):
    return [message for prompt in prompts for message in exchange(prompt, f"Echo: {prompt}")]


def listed(home):
    return sorted(session["session_id"] for session in home.sessions())


@pytest.mark.slow
@both
def test_tools_reasoning_and_instructions_are_not_prose(home, agents, model, agent):
    project = agents.trust("code/my notes.v2_é")
    for name in ("CLAUDE.md", "AGENTS.md"):
        (project / name).write_text("INJECTED-RULE")
    home.write(".gitconfig", "[user]\nname = Alice\nemail = alice@example.com\n")
    for words in (["init", "-b", "fix/pool"], ["commit", "--allow-empty", "-m", "Start"]):
        assert home.run("git", *words, cwd=project).status == 0
    prompt = "Why does the pool run dry?\n\n接続プール 🎉"
    model.script["run dry"] = (
        "[[think HIDDEN-REASONING]][[say Let me look.]][[run echo TOOL-$((6*7))]][[say Too small.]]"
    )
    session = agents.turn(agent, prompt, cwd=project)

    home.cly("document")

    assert home.prose(session) == exchange(prompt, "Let me look.", "Too small.")
    [entry] = home.sessions()
    assert (entry["agent"], entry["directory"]) == (agent, str(project))
    assert (entry["branch"], entry["model"]) == ("fix/pool", model.requests[-1].body["model"])
    native = home.cly("show", session, "--native", "--no-refresh").out
    assert all(text in native for text in ("INJECTED-RULE", "HIDDEN-REASONING", "TOOL-42"))
    home.fsck()


@slow
@both
def test_a_resumed_session_grows_and_keeps_repeated_prompts(home, agents, agent):
    session = agents.turn(agent, "continue")
    home.cly("document")
    agents.turn(agent, "continue", resume=session)
    home.cly("document")
    assert listed(home) == [session]
    assert home.prose(session) == echoed("continue", "continue")


@slow
@both
@pytest.mark.parametrize(
    "prompt",
    [
        "<div> tags look wrong",
        "What does <system-reminder> mean, or <environment_context>?",
        "<environment_context> is a tag that I saw in a log",
    ],
)
def test_a_prompt_that_looks_injected_is_prose(home, agents, model, agent, prompt):
    model.respond = lambda request: "Noted."
    session = agents.turn(agent, prompt)
    home.cly("document")
    assert home.prose(session) == exchange(prompt, "Noted.")


@slow
@both
def test_a_prompt_answered_by_an_error_stays_without_the_error(home, agents, model, agent):
    model.script["doomed"] = "[[fail]]"
    session = agents.turn(agent, "doomed question", status=1)
    model.script.clear()
    model.respond = lambda request: "Better."
    agents.turn(agent, "again", resume=session)
    home.cly("document")
    assert home.prose(session) == [("user", "doomed question"), *exchange("again", "Better.")]


def fork(agents, agent, parent, prompt):
    if agent == "claude":
        return agents.turn(agent, prompt, "--fork-session", resume=parent)
    return agents.turn(agent, prompt, "fork", parent)


@slow
@both
def test_a_fork_shows_what_it_inherited_and_nothing_later(home, agents, agent):
    parent = agents.turn(agent, "shared start")
    child = fork(agents, agent, parent, "in the fork")
    grandchild = fork(agents, agent, child, "in the fork's fork")
    agents.turn(agent, "parent goes on", resume=parent)
    home.cly("document")
    assert listed(home) == sorted([parent, child, grandchild])
    assert home.prose(parent) == echoed("shared start", "parent goes on")
    assert home.prose(child) == echoed("shared start", "in the fork")
    assert home.prose(grandchild) == echoed("shared start", "in the fork", "in the fork's fork")


def send_image(agents, agent, prompt, image):
    if agent == "codex":
        return agents.turn(agent, prompt, "--image", agents.home.write("shot.png", image))
    data = base64.b64encode(image).decode()
    picture = {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": data},
    }
    content = [picture, {"type": "text", "text": prompt}]
    line = json.dumps({"type": "user", "message": {"role": "user", "content": content}})
    flags = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    output = agents.run(agent, "-p", *flags, stdin=line + "\n").out
    return json.loads(output.splitlines()[-1])["session_id"]


@slow
@both
def test_an_image_is_kept_natively_and_only_its_prompt_is_prose(home, agents, model, agent):
    model.respond = lambda request: "Noise."
    image = noise_png(random.Random(1))
    session = send_image(agents, agent, "What is in this picture?", image)
    home.cly("document")
    assert home.prose(session) == exchange("What is in this picture?\n\n[Image]", "Noise.")
    native = home.cly("show", session, "--native", "--no-refresh").out
    assert base64.b64encode(image).decode() in native


@slow
def test_a_slash_command_is_kept_as_typed(home, agents, model):
    home.write(".claude/commands/audit.md", "EXPANDED-TEXT: look hard at $ARGUMENTS")
    model.script["EXPANDED-TEXT"] = "[[say Audited.]]"
    session = agents.turn("claude", "/audit the pool")
    home.cly("document")
    assert home.prose(session) == exchange("/audit the pool", "Audited.")


@slow
def test_a_skill_mention_is_kept_as_typed(home, agents, model):
    skill = "---\nname: audit\ndescription: Audit things\n---\nEXPANDED-TEXT"
    home.write(".codex/skills/audit/SKILL.md", skill)
    model.respond = lambda request: "Audited." if "EXPANDED-TEXT" in request.text else None
    session = agents.turn("codex", "$audit the pool")
    home.cly("document")
    assert home.prose(session) == exchange("$audit the pool", "Audited.")


@slow
@both
def test_a_subagent_is_kept_with_its_parent_and_not_listed(home, agents, model, agent):
    answered = []

    def subagent_has_finished():
        transcripts = (home / f".{agent}").rglob("*.jsonl")
        return any(b"SUBAGENT-FOUND" in path.read_bytes() for path in transcripts)

    def respond(request):
        if "SIDE-TASK" in request.prompt:
            return "SUBAGENT-FOUND seven callers."
        answered.append(request)
        if len(answered) == 1:
            return "[[agent SIDE-TASK count them]]"
        wait_until(subagent_has_finished)
        # The parent may get a further turn, to read that its subagent is done.
        return "There are seven." if len(answered) == 2 else "Noted."

    model.respond = respond
    session = agents.turn(agent, "Count the callers.")
    home.cly("document")
    assert listed(home) == [session]
    noted = ["Noted."] * (len(answered) - 2)
    assert home.prose(session) == exchange("Count the callers.", "There are seven.", *noted)
    hits = home.json("search", "SUBAGENT-FOUND", "--no-refresh")["hits"]
    assert {hit["session_id"] for hit in hits} == {session}
    assert "SUBAGENT-FOUND" in home.git(
        "grep", "-a", "-h", "SUBAGENT", "HEAD", "--", f"*{session}*"
    )


@slow
@pytest.mark.parametrize(
    "agent, variable", [("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME")]
)
def test_a_moved_store_is_found_by_the_agents_own_variable(home, agents, agent, variable):
    (home / f".{agent}").rename(home / "moved")
    home.write(".codex/config.toml", "")
    home.env[variable] = str(home / "moved")
    session = agents.turn(agent, "hello")
    home.cly("document")
    assert list((home / "moved").rglob(f"*{session}.jsonl"))
    assert home.prose(session) == echoed("hello")
