"""Capture of what the real Claude Code and Codex write when they are typed to in a terminal."""

import re

import pytest

from tests.ingest.test_real_agents import both, echoed, exchange
from tests.rig.waiting import wait_until

pytestmark = pytest.mark.slow

FLAGS = {
    "claude": ["--allowedTools", "Bash", "--permission-mode", "default"],
    "codex": ["--no-daemon", "--sandbox", "danger-full-access", "--ask-for-approval", "never"],
}
TURN_END = {"claude": '"turn_duration"', "codex": '"task_complete"'}


class Conversation:
    """Waits on the agent's own files, which say more exactly than its screen what has happened."""

    def __init__(self, agents, tmux, agent):
        self.home, self.agent = agents.home, agent
        self.pane = tmux.start_agent(agents, agent, *FLAGS[agent])

    def written(self, text):
        patterns = [".claude/projects/*/*.jsonl", ".codex/sess*/**/*.jsonl", ".codex/session_*"]
        files = (path for pattern in patterns for path in self.home.path.glob(pattern))
        return sum(path.read_bytes().count(text.encode()) for path in files)

    def wait_written(self, text, times=1):
        wait_until(lambda: self.written(text) >= times, lambda: f"{text}\n{self.pane.screen()}")

    def say(self, prompt):
        turns = self.written(TURN_END[self.agent])
        self.pane.submit(prompt)
        self.wait_turns(turns + 1)

    def wait_turns(self, count):
        self.wait_written(TURN_END[self.agent], count)
        self.pane.wait_idle(self.agent, count)

    def capture(self):
        assert self.pane.submit("/exit").wait_exit() == 0
        self.home.cly("document")
        sessions = sorted(self.home.sessions(), key=lambda entry: entry["updated"])
        return [self.home.prose(entry["session_id"]) for entry in sessions]


@pytest.fixture
def talk(agents, tmux, agent):
    return Conversation(agents, tmux, agent)


def asked_with_tools(model, piece):
    """An agent also sends the prompt off to have a title made, offering no tools."""
    return any(request.tools for request in model.asked(piece))


@both
def test_a_prompt_typed_during_a_turn_is_kept_once(talk, model, agent):
    model.script["long job"] = "[[hold]][[run true]][[say Both done.]]"
    model.respond = lambda request: "Both done." if "and the docs" in request.text else None
    talk.pane.submit("long job")
    wait_until(lambda: asked_with_tools(model, "long job"))
    talk.pane.submit("and the docs")
    if agent == "claude":
        talk.wait_written('"enqueue"')
    else:  # Codex drops the answer under way and asks again at once.
        wait_until(lambda: asked_with_tools(model, "and the docs"))
    model.release()
    talk.wait_turns(1)
    assert talk.capture() == [[("user", "long job"), *exchange("and the docs", "Both done.")]]


@both
def test_an_interrupted_turn_keeps_what_was_said(talk, model, agent):
    steps = "[[say Starting.]][[run true]][[hold]]"
    model.respond = lambda request: "Fine." if "never mind" in request.text else steps
    talk.pane.submit("long job")
    wait_until(lambda: any(request.calls for request in model.asked("long job")))
    talk.pane.press("Escape")
    talk.wait_written({"claude": "[Request interrupted", "codex": "turn_aborted"}[agent])
    talk.say("never mind")
    assert talk.capture() == [exchange("long job", "Starting.") + exchange("never mind", "Fine.")]


@both
def test_rename_gives_the_title_and_is_not_prose(talk, home):
    talk.say("first question")
    talk.pane.submit("/rename pool fix")
    talk.wait_written('"pool fix"')
    assert talk.capture() == [echoed("first question")]
    assert home.sessions()[0]["title"] == "pool fix"


@both
def test_compaction_loses_nothing_and_adds_nothing(talk, model, agent):
    talk.say("first question")
    model.respond = lambda request: "COMPACTED-SUMMARY"
    talk.pane.submit("/compact")
    talk.wait_written({"claude": '"compact_boundary"', "codex": '"compacted"'}[agent])
    if agent == "codex":
        talk.wait_turns(2)
    model.respond = lambda request: "Echo: second question"
    talk.say("second question")
    assert talk.capture() == [echoed("first question", "second question")]


@both
def test_shell_input_is_not_prose(talk, model, agent):
    model.respond = lambda request: "Seen."
    talk.say("first question")
    talk.pane.type("!")
    talk.say("echo SHELL-$((6*7))")
    assert talk.written("SHELL-42")
    reaction = ["Seen."] if agent == "claude" else []  # It asks the model about the output.
    assert talk.capture() == [exchange("first question", "Seen.", *reaction)]


@pytest.mark.parametrize("agent", ["claude"])
def test_a_rewound_branch_stays(talk, model):
    talk.say("first question")
    talk.say("wrong turn")
    talk.pane.submit("/rewind").wait_for("❯ (current)")
    talk.pane.press("Up").wait_for(re.compile("  ❯ wrong turn"))
    talk.pane.press("Enter").wait_for("Restore conversation")
    talk.pane.press("Enter")
    wait_until(lambda: "Restore conversation" not in talk.pane.screen(), "the menu to close")
    talk.pane.wait_for(re.compile(r"^❯\swrong turn", re.M)).press("C-u")  # back in the input box
    wait_until(lambda: "wrong turn" not in talk.pane.screen(), "an empty input box")
    talk.say("right turn")
    assert "wrong turn" not in model.asked("right turn")[-1].text
    assert talk.capture() == [echoed("first question", "wrong turn", "right turn")]
