import json

import pytest

from cly.ingest.activity.registry import AGENTS
from tests.rig.agents import HEADLESS
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.slow

COMMIT = "git add -A && git -c user.name=a -c user.email=a@example.com commit -m Pool"
LINE = "pool_size = 8"
WRITERS = {
    "claude": ("Write", "file_path", "content"),
    "gemini": ("write_file", "file_path", "content"),
    "qwen": ("write_file", "file_path", "content"),
    "opencode": ("write", "filePath", "content"),
    "copilot": ("create", "path", "file_text"),
    "pi": ("write", "path", "content"),
    "kimi": ("Write", "path", "content"),
}
SIDE_ENDED = {"claude": '"text":"Side done."', "codex": '"last_agent_message":"Side done."'}


def writing(agent, path):
    if agent == "codex":
        patch = f"*** Begin Patch\n*** Add File: {path.name}\n+{LINE}\n*** End Patch"
        return f"[[run apply_patch <<'EOF'\n{patch}\nEOF]]"
    tool, path_key, text_key = WRITERS[agent]
    return f"[[tool {tool} {json.dumps({path_key: str(path), text_key: LINE})}]]"


@pytest.mark.parametrize("agent", [agent for agent in AGENTS if agent in HEADLESS])
def test_file_commit_and_tokens_of_a_real_session(home, agents, model, agent):
    project = agents.trust("code/api")
    home.run("git", "init", cwd=project)
    model.script["Size the pool"] = f"{writing(agent, project / 'pool.py')} [[run {COMMIT}]]"
    flags = ["--permission-mode", "acceptEdits"] if agent == "claude" else []
    session = agents.turn(agent, "Size the pool", *flags)
    agents.turn(agent, "Thanks", resume=session)
    sha = home.run("git", "rev-parse", "HEAD", cwd=project).out.strip()
    for option in (["--file", "pool.py"], ["--commit", sha]):
        found = home.json("list", *option, cwd=project)["sessions"]
        assert [each["session_id"] for each in found] == [session]
    [line] = home.json("blame", "pool.py", cwd=project)["lines"]
    assert [(each["session_id"], each["position"]) for each in line["sessions"]] == [(session, 0)]
    # OpenCode keeps no record of the request that names a session, which offers no tools.
    asked = len([each for each in model.requests if each.tools or agent != "opencode"])
    total = home.json("stats")["total"]
    # Qwen updates its memory in the background, and may exit before the answer.
    counts = range(asked - len(model.asked("Managed memory")), asked + 1)
    assert (total["input_tokens"], total["output_tokens"]) in [(100 * n, 10 * n) for n in counts]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_subagents_and_forks_add_up_to_what_the_model_reported(home, agents, model, agent):
    def has_side_ended():
        texts = (path.read_text() for path in home.path.glob(f".{agent}/*/*/**/*.jsonl"))
        return any(SIDE_ENDED[agent] in text for text in texts)

    def hold_the_parent(request):
        if "Delegate" in request.prompt and request.calls:
            wait_until(has_side_ended, "the subagent's last record")

    model.respond = hold_the_parent
    model.script["Delegate"] = "[[agent Side work]] [[say Finished.]]"
    model.script["Side work"] = "[[run touch done]] [[say Side done.]]"
    session = agents.turn(agent, "Delegate")
    if agent == "claude":
        agents.turn(agent, "Branch off", "--fork-session", resume=session)
    else:
        agents.run(agent, "exec", "--skip-git-repo-check", "fork", session, "Branch off")
    total = home.json("stats")["total"]
    assert total["sessions"] == 2
    assert total["messages"] == max(each["message_count"] for each in home.sessions())
    assert total["total_tokens"] == 110 * len(model.requests)
    exported = json.loads(home.cly("export", session, "--format", "json", "--tools").out)
    [subagent] = exported["subagents"]
    assert [each["content"] for each in subagent["messages"]] == ["Side work", "Side done."]
    assert subagent["messages"][0]["calls"][0]["input"] == "touch done"
