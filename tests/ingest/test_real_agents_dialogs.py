"""The real Claude Code and Codex are refused, answered, shown an image and edited, then resumed."""

import base64
import json
import re
import shutil

from tests.ingest.test_real_agents_interactive import Conversation
from tests.rig.waiting import wait_until

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADU"
PNG += "lEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
OPTIONS = [{"label": "Euro", "description": "e"}, {"label": "Dollar", "description": "d"}]
QUESTION = {"question": "Which currency?", "header": "Money", "options": OPTIONS}


class Dialogs(Conversation):
    def __init__(self, agents, tmux, agent, *flags):
        self.agents, self.home, self.agent = agents, agents.home, agent
        self.pane = tmux.start_agent(agents, agent, *flags)

    def press_until(self, key, shown):
        """A dialog ignores the keys of its first moments."""

        def is_shown():
            if re.search(shown, self.pane.screen()):
                return True
            self.pane.press(key)
            return False

        wait_until(is_shown, self.pane.screen, interval=1)

    def enter(self, words):
        self.pane.type(words).wait_for(words).press("Enter")

    def paste_image(self):
        path = self.home.write("shot.png", base64.b64decode(PNG))
        paste = ["paste-buffer", "-d", "-p", "-t", self.pane.name]
        self.pane.tmux("load-buffer", "-", ";", *paste, stdin=str(path))
        self.pane.wait_for("[Image #1]").press("Enter")

    def resume_without_store(self, model, *gone):
        """Return the prose without echoes, and what the model is sent when the session goes on."""
        (before,) = self.capture()
        (session,) = self.home.sessions()
        for path in (path for pattern in gone for path in list(self.home.path.glob(pattern))):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        self.home.cly("restore", session["session_id"], "--into", self.agents.trust("code/moved"))
        self.agents.turn(self.agent, "go on", resume=session["session_id"], cwd="code/moved")
        self.home.cly("document")
        assert len(self.home.sessions()) == 1
        after = self.home.prose(session["session_id"])
        assert after == [*before, ("user", "go on"), ("assistant", "Echo: go on")]
        said = [f"{role[0].upper()}:{text}" for role, text in before if "Echo" not in text]
        return said, [each for each in model.asked("go on") if each.tools][-1].text


def test_claude_code(agents, tmux, model, home):
    def respond(request):
        if request.prompt == "plan it" and request.tools:
            path = re.search(r"/\S+/plans/[\w-]+\.md", request.text)[0]
            write = json.dumps({"file_path": path, "content": "# Gift cards"})
            return f"[[tool Write {write}]][[tool ExitPlanMode {{}}]]"
        return None

    ask = json.dumps({"questions": [QUESTION | {"multiSelect": False}]})
    model.script |= {"refuse it": "[[run touch one]]", "approve it": "[[run touch two]]"}
    model.script["ask me"], model.respond = f"[[tool AskUserQuestion {ask}]]", respond
    talk = Dialogs(agents, tmux, "claude", "--permission-mode", "default")
    talk.pane.submit("refuse it").wait_for("to amend")
    talk.press_until("Up", r"❯ \d\. No")
    talk.press_until("Tab", r"❯ \d\. No, and")
    talk.enter("keep the file")
    talk.wait_turns(1)
    talk.pane.submit("approve it").wait_for("to amend")
    talk.press_until("Tab", r"❯ 1\. Yes, and")
    talk.enter("then tag it")
    talk.wait_turns(2)
    talk.pane.submit("ask me").wait_for("Type something")
    talk.press_until("3", r"❯ 3\.")
    talk.enter("Swiss francs")
    talk.wait_turns(3)
    talk.paste_image()
    talk.wait_turns(4)
    talk.say("wrong turn")
    talk.pane.submit("/rewind").wait_for("❯ (current)")
    talk.pane.press("Up").wait_for(re.compile("  ❯ wrong turn"))
    talk.pane.press("Enter").wait_for("Restore conversation").press("Enter")
    wait_until(lambda: "Restore conversation" not in talk.pane.screen(), "the menu to close")
    talk.pane.wait_for(re.compile(r"^❯\swrong turn", re.M)).press("C-u")
    wait_until(lambda: "wrong turn" not in talk.pane.screen(), "an empty input box")
    talk.pane.submit("/plan").wait_for("plan mode on")
    talk.pane.submit("plan it").wait_for("manually approve edits")
    talk.press_until("2", "Echo: plan it")
    talk.wait_turns(6)

    said, sent = talk.resume_without_store(model, ".claude/projects")
    assert said == [
        "U:refuse it", "U:keep the file", "U:approve it", "U:then tag it", "U:ask me",
        "U:Swiss francs", "U:[Image #1]", "U:wrong turn", "U:plan it", "A:# Gift cards",
    ]  # fmt: skip
    assert all(each in sent for each in ("keep the file", "then tag it", "Swiss francs", "# Gift"))
    assert "wrong turn" not in sent


def test_claude_codes_subagent(agents, tmux, model, home):
    model.script["delegate it"] = "[[agent helper task]]"
    model.script["helper task"] = "[[run touch one]]"
    model.script["then tag it"] = "[[run touch two]]"
    talk = Dialogs(agents, tmux, "claude", "--permission-mode", "default")
    talk.pane.submit("delegate it").wait_for("to amend")
    talk.press_until("Tab", r"❯ 1\. Yes, and")
    talk.enter("then tag it")
    talk.pane.wait_for("touch two").wait_for("to amend")
    talk.press_until("Up", r"❯ \d\. No")
    talk.press_until("Tab", r"❯ \d\. No, and")
    talk.enter("keep the file")

    def typed():
        home.cly("document")
        [session] = home.sessions()
        return [text for role, text in home.prose(session["session_id"]) if role == "user"]

    wait_until(
        lambda: typed() == ["delegate it", "then tag it", "keep the file"], typed, interval=1
    )


def test_codex(agents, tmux, model, home):
    def edit(prompt):
        talk.press_until("Escape", "Browsing transcript")
        talk.pane.press("Enter").wait_for("Conversation reverted")
        wait_until(lambda: "Ask Codex" not in talk.pane.screen()[-600:], talk.pane.screen)
        talk.pane.press("C-u").wait_for("Ask Codex")
        talk.pane.submit(prompt).wait_for(f"Echo: {prompt}").wait_idle("codex", 0)

    run = {
        "cmd": "touch one",
        "sandbox_permissions": "require_escalated",
        "justification": "May I?",
    }
    ask = json.dumps({"questions": [QUESTION | {"id": "money"}]})
    model.script |= dict.fromkeys(
        ["refuse it", "approve it"], f"[[tool exec_command {json.dumps(run)}]]"
    )
    model.script["ask me"] = f"[[tool request_user_input {ask}]]"
    model.script["plan it"] = "[[say <proposed_plan>\n# Gift cards\n</proposed_plan>]]"
    flags = ("--no-daemon", "--sandbox", "read-only", "--ask-for-approval", "on-request")
    talk = Dialogs(agents, tmux, "codex", *flags)
    # Codex takes no words in its approval dialog: they are the next prompt.
    talk.pane.submit("refuse it").wait_for("Yes, proceed")
    talk.press_until("Escape", "Conversation interrupted")
    talk.say("keep the file")
    talk.pane.submit("approve it").wait_for("Yes, proceed")
    talk.press_until("y", "approved|Echo: approve it")
    talk.wait_turns(2)
    talk.paste_image()
    talk.wait_turns(3)
    talk.say("wrong turn")
    edit("right turn")
    talk.wait_written('"task_complete"', 5)
    talk.pane.wait_idle("codex", 4).submit("/plan").wait_for("Plan mode")
    talk.pane.submit("ask me").wait_for("None of the above")
    talk.press_until("Up", r"› 3\.")
    talk.press_until("Tab", "to clear notes")
    talk.pane.submit("Swiss francs")
    talk.wait_written('"task_complete"', 6)
    talk.pane.wait_idle("codex", 5).submit("plan it").wait_for("Implement this plan?")
    talk.pane.press("Escape")
    wait_until(lambda: "Implement this plan?" not in talk.pane.screen(), talk.pane.screen)

    store = home / ".codex"
    assert len(list(store.glob("sessions/**/rollout-*_*.jsonl"))) == 1
    said, sent = talk.resume_without_store(model, ".codex/sessions", ".codex/*.sqlite*")
    assert said == [
        "U:refuse it", "U:keep the file", "U:approve it", "U:[Image #1]", "U:wrong turn",
        "U:right turn", "U:ask me", "U:Swiss francs", "U:plan it", "A:# Gift cards",
    ]  # fmt: skip
    assert all(each in sent for each in ("keep the file", "right turn", "Swiss francs", "# Gift"))
    assert "wrong turn" not in sent
