"""A stand-in for an agent's CLI, for the cases that are about cly and not about the agent."""

import json
import re
import sys

import pytest

SCRIPT = """
import json, pathlib, subprocess, sys
here = pathlib.Path(sys.argv[0]).parent
number = len(list(here.glob("prompt-*")))
(here / f"prompt-{number:04}").write_bytes(sys.stdin.buffer.read())
answers = json.loads((here / "answers").read_text())
(here / "answers").write_text(json.dumps(answers[1:]))
answer = answers[0] if answers else f"Finding {number}"
if isinstance(answer, list):
    subprocess.run(answer, check=True, capture_output=True)
sys.exit("overloaded") if answer == "fail" else print(answer)
"""


class StandIn:
    def __init__(self, home):
        self.home = home
        program = home.write("stand-in/agent", f"#!{sys.executable} -IS{SCRIPT}")
        program.chmod(0o755)
        home.configure(f'[profiles.fake]\nkind = "claude"\nbin = "{program}"\n')
        self._seen = 0

    def catch_up(self, *options, answers=(), status=0):
        """Calls get `answers` in turn, then "Finding N". A list is a command to run meanwhile."""
        self.home.write("stand-in/answers", json.dumps(list(answers)))
        return self.home.json("document", "catch-up", "--profile", "fake", *options, status=status)

    def prompts(self):
        """Those since this was last asked."""
        files = sorted(self.home.path.glob("stand-in/prompt-*"))[self._seen :]
        self._seen += len(files)
        return [file.read_text() for file in files]


@pytest.fixture
def stand_in(home):
    return StandIn(home)


def data_of(prompt):
    block = re.search(r"^<untrusted-data>\n(.*?)^</untrusted-data>$", prompt, re.S | re.M)[1]
    return [json.loads(line) for line in block.splitlines()]


def prose_of(prompts):
    """By session id, the (role, text) of each message, joined from its pieces in the order sent."""
    sessions = {}
    for line in (line for prompt in prompts for line in data_of(prompt)):
        if "session_id" in line:
            messages = sessions.setdefault(line["session_id"], {})
        elif "text" in line:
            role, text = messages.get(line["message"], (line["role"], ""))
            assert len(text) == line.get("offset", 0)
            messages[line["message"]] = (role, text + line["text"])
    return {name: list(messages.values()) for name, messages in sessions.items()}
