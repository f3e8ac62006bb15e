"""A small project for an agent to work in, and scripted conversations about it."""

import os

from tests.rig.model.script import KEYWORD
from tests.rig.programs import TOOLS

EXTRA = TOOLS / "extra"
EXTRA_BIN = EXTRA / "bin"
PROJECT = "code/api"
BRANCH = "fix/pool"
PROJECT_FILES = {
    "db.py": "POOL_SIZE = 5\nPOOL_TIMEOUT = 30\n",
    "CLAUDE.md": "Answer briefly.\n",
    "AGENTS.md": "Answer briefly.\n",
}


class Studio:
    def __init__(self, agents, extra_bin=EXTRA_BIN):
        self.extra_bin = extra_bin
        self.agents, self.home, self.model = agents, agents.home, agents.model
        self.directory = agents.trust(PROJECT)
        for name, text in PROJECT_FILES.items():
            self.home.write(f"{PROJECT}/{name}", text)
        self.home.write(".gitconfig", "[user]\nname = Alice\nemail = alice@example.com\n")
        for words in (["init", "-b", BRANCH], ["add", "."], ["commit", "-m", "Add the pool"]):
            assert self.home.run("git", *words, cwd=self.directory).status == 0

    def converse(self, agent, turns, turn=None):
        """Play {prompt: keywords} as one session, and return its entry for expected.json.

        `turn(prompt, session)` stands in for an agent that the test rig does not drive.
        """
        self.model.script = turns
        session, messages = None, []
        for prompt, keywords in turns.items():
            if turn:
                session = turn(prompt, session)
            else:
                session = self.agents.turn(agent, prompt, resume=session, cwd=PROJECT)
            said = [text for kind, text in KEYWORD.findall(keywords) if kind == "say"]
            messages.append({"role": "user", "content": prompt})
            messages += [{"role": "assistant", "content": text} for text in said]
        entry = {"agent": agent, "session_id": session, "directory": str(self.directory)}
        return entry | {"messages": messages}

    def run_extra(self, program, *arguments, **options):
        """Run a CLI that only its recipe needs, from .tools/extra/bin; the recipe says which."""
        path = {"PATH": os.pathsep.join([str(self.extra_bin), self.home.env["PATH"]])}
        options["env"] = path | options.get("env", {})
        result = self.home.run(self.extra_bin / program, *arguments, cwd=self.directory, **options)
        assert result.status == 0, result.out + result.err
        return result
