"""Capture of what the pinned CLIs write today, in cases that the recorded samples lack."""

import json

import pytest

from tests.ingest.agents import archive
from tests.rig.agents import HEADLESS

pytestmark = pytest.mark.slow

every_agent = pytest.mark.parametrize(
    "agent", ["gemini", "qwen", "opencode", "copilot", "pi", "kimi"]
)
SUBAGENT_TOOLS = {
    "gemini": ("invoke_agent", {"agent_name": "generalist"}),
    "qwen": (
        "agent",
        {"description": "Count", "subagent_type": "general-purpose", "run_in_background": False},
    ),
    "opencode": ("task", {"description": "Count", "subagent_type": "general"}),
    "copilot": (
        "task",
        {"description": "Count", "agent_type": "general-purpose", "name": "count", "mode": "sync"},
    ),
    "kimi": ("Agent", {"description": "Count"}),
}


@every_agent
def test_a_prompt_typed_twice_is_two_messages(home, agents, model, agent):
    model.script["continue"] = "[[think HIDDEN]][[say Done.]]"
    session = agents.turn(agent, "continue")
    home.cly("document")
    agents.turn(agent, "continue", resume=session)
    home.cly("document")
    assert [entry["session_id"] for entry in home.sessions()] == [session]
    assert home.prose(session) == [("user", "continue"), ("assistant", "Done.")] * 2


@every_agent
def test_an_error_is_not_the_assistants_word(agents, model, agent):
    model.script["doomed"] = "[[fail]]"
    how = HEADLESS[agent]
    agents.run(agent, *how.command.split(), how.before_prompt, "doomed", status=None)
    assert archive.prose(archive.only_session()) == [("user", "doomed")]


@pytest.mark.parametrize("agent", SUBAGENT_TOOLS)
def test_a_subagent_is_kept_with_its_parent(agents, model, agent):
    tool, arguments = SUBAGENT_TOOLS[agent]
    call = json.dumps(arguments | {"prompt": "SIDE-TASK"})

    def respond(request):
        if "complete_task" in request.tools:  # how Gemini's subagents end
            return '[[say SUBAGENT-FOUND]][[tool complete_task {"result": "7"}]]'
        if "SIDE-TASK" in request.prompt:
            return "SUBAGENT-FOUND"
        return f"[[tool {tool} {call}]][[say Seven.]]"

    model.respond = respond
    agents.turn(agent, "Count.")
    entry = archive.only_session()
    assert archive.prose(entry) == [("user", "Count."), ("assistant", "Seven.")]
    assert not entry.session.unknown_records
    kept = archive.native(entry)
    logs = [name for name in kept if name.startswith("subagents/") or agent == "copilot"]
    assert any(b"SUBAGENT-FOUND" in kept[name] for name in logs)


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
def test_an_attached_file_is_not_prose(home, agents, model, agent):
    home.write("code/api/notes.txt", "FILE-BODY")
    model.respond = lambda request: "Read." if "FILE-BODY" in request.text else None
    agents.turn(agent, "read @notes.txt please")
    said = [("user", "read @notes.txt please"), ("assistant", "Read.")]
    assert archive.prose(archive.only_session()) == said
