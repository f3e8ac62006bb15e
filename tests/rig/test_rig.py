"""The rig itself: each real agent reaches the loopback model, and nothing is left running."""

import pytest

from tests.rig.agents import HEADLESS, Agents
from tests.rig.processes import is_alive
from tests.rig.tmux import Tmux


@pytest.mark.slow
@pytest.mark.parametrize("agent", HEADLESS)
def test_an_agent_runs_a_tool_and_resumes(agents, model, agent):
    model.script["first question"] = "[[think Hm.]][[run echo $PWD-seen]][[say First answer.]]"
    session = agents.turn(agent, "first question")
    assert agents.turn(agent, "second question", resume=session) == session
    remembered = [request.text for request in model.asked("second question")]
    assert any("First answer." in text and "code/api-seen" in text for text in remembered)


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_an_interactive_agent_answers_and_is_cleaned_up(home, model, agent):
    with Agents(home, model) as agents, Tmux(home) as tmux:
        pane = tmux.start_agent(agents, agent)
        pane.submit("hello there").wait_for("Echo: hello there")
        started = [pane.pid, *agents.codex_daemons()]
        assert (len(started) > 1) == (agent == "codex")
    assert not any(map(is_alive, started))


def test_a_pane_takes_input_and_reports_its_exit(tmux):
    pane = tmux.start("sh", "-c", 'read line; echo "got $line"; read line; exit 3')
    assert pane.submit("it").wait_for("got it").press("Enter").wait_exit() == 3


@pytest.mark.slow
def test_a_bucket_keeps_objects(s3):
    s3.client.put_object(Bucket=s3.name, Key="a/b", Body=b"c")
    assert (s3.keys(), s3.read("a/b")) == (["a/b"], b"c")
