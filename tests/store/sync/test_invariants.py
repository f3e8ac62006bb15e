"""Three unlike devices, checked against a plain model: nothing is lost, nothing is unredacted."""

import random
import re
import shutil
from dataclasses import dataclass, field

import pytest

from tests.ingest.agents.formats import FORMATS, Turn
from tests.rig.devices import Device
from tests.rig.fuzz import rounds

WORD = re.compile(r"word[0-9a-f]{12}")


class Machine(Device):
    """A device whose settings outlast the writers, which each name their own store."""

    def __init__(self, path, remote, secret=None):
        super().__init__(path)
        self.do("remote", "add", "origin", remote)
        self.remote = (self / ".config/cly/config.toml").read_text()
        self.secret, self.prose_only, self.stores, self.backup = secret, False, set(), None
        self.configure("")

    def configure(self, text):
        self.stores.update(line for line in text.splitlines() if "=" in line)
        patterns = [f"{self.secret}-[0-9a-f]{{8}}"] if self.secret else []
        capture = f"[capture]\nprose_only = {str(self.prose_only).lower()}"
        tables = [self.remote, capture, f"[redaction]\npatterns = {patterns}", "[stores]"]
        super().configure("\n".join([*tables, *self.stores, ""]))

    def objects(self):
        return self.git("cat-file", "--batch-all-objects", "--batch")

    def newest(self, *paths):
        return self.run("git", "-C", self.library, "grep", "-ah", "", "main", "--", *paths).out


@dataclass
class Conversation:
    """What was written, and so what the newest state must hold."""

    form: object
    id: str
    name: str = ""
    turns: dict = field(default_factory=dict)  # by machine, as its source now has them
    paths: dict = field(default_factory=dict)
    said: set = field(default_factory=set)
    native: set = field(default_factory=set)
    was_erased: bool = False


class World:
    def __init__(self, folder, seed, forms):
        self.folder, self.random, self.forms = folder, random.Random(seed), forms
        self.machines = [
            Machine(folder / name, folder / "remote", secret)
            for name, secret in (("a", "ALPHA"), ("b", "BETA"), ("c", None))
        ]
        self.conversations, self.clock = [], 0
        for number in range(len(forms)):
            self.begin(self.machines[number % 3])

    def play(self, steps):
        for _ in range(steps):
            self.step()
        self.check()

    def step(self):
        acts = {self.begin: 1, self.go_on: 4, self.take_over: 4, self.rewrite: 3, self.truncate: 1}
        acts |= {self.side_file: 2, self.switch_prose_only: 1, self.sync: 7, self.forget: 1}
        acts |= {self.erase: 1, self.undo: 2, self.copy_library: 2, self.repair: 1}
        (act,) = self.random.choices([*acts], [*acts.values()])
        machine = self.random.choice(self.machines)
        print(machine.path.name, act.__name__)
        act(machine)
        assert not machine.secret or f"{machine.secret}-" not in machine.objects()
        assert {p["kind"] for p in machine.do("verify", ok=None)["problems"]} <= {"stray", "cache"}

    def words(self):
        secret = f"{self.random.choice(['ALPHA', 'BETA'])}-{self.random.getrandbits(32):08x}"
        return f"word{self.random.getrandbits(48):012x}" + f" {secret}" * (
            self.random.random() < 0.1
        )

    def turn(self, number=None):
        self.clock += 1
        return Turn(number or self.clock, self.words(), self.words(), self.words())

    def write(self, machine, conversation, turns):
        print("   ", conversation.form.name, conversation.id[:8], [turn.number for turn in turns])
        conversation.turns[machine] = turns
        conversation.paths[machine] = conversation.form.write(machine, conversation.id, turns)
        conversation.said.update(WORD.findall(" ".join(f"{t.prompt} {t.reply}" for t in turns)))
        if not machine.prose_only and conversation.form.agent != "generic-markdown":
            conversation.native.update(WORD.findall(" ".join(turn.output for turn in turns)))
        return machine.do("document")["sessions"]

    def own(self, machine):
        own = [each for each in self.conversations if machine in each.turns]
        conversation = self.random.choice(own)
        return conversation, conversation.turns[machine]

    def begin(self, machine):
        identity = f"{self.random.getrandbits(32):08x}-0000-4000-8000-000000000000"
        form = FORMATS[self.forms[len(self.conversations) % len(self.forms)]]
        machine.do("document")
        self.conversations.append(conversation := Conversation(form, identity))
        (new,) = self.write(machine, conversation, [self.turn()])
        conversation.name = f"{new['agent']}:{new['session_id']}"

    def go_on(self, machine):
        conversation, turns = self.own(machine)
        self.write(machine, conversation, [*turns, self.turn()])

    def take_over(self, machine):
        conversation, turns = self.own(self.random.choice(self.machines))
        self.write(machine, conversation, turns + [self.turn()] * self.random.randrange(2))

    def rewrite(self, machine):
        """Go back and say something else, half of the time under the same ids."""
        conversation, turns = self.own(machine)
        at = self.random.randrange(len(turns))
        number = self.random.choice([None, turns[at].number])
        self.write(machine, conversation, [*turns[:at], self.turn(number)])

    def truncate(self, machine):
        conversation, turns = self.own(machine)
        self.write(machine, conversation, turns[: self.random.randint(1, len(turns))])

    def side_file(self, machine):
        """Extend, cut or rewrite a subagent's log or a tool's output."""
        for conversation in self.conversations:
            if conversation.form.name == "claude" and machine in conversation.paths:
                name = self.random.choice(["subagents/agent-a1.jsonl", "tool-results/out.txt"])
                path = conversation.paths[machine].with_suffix("") / name
                lines = path.read_text().splitlines(keepends=True) if path.exists() else []
                lines = lines[: self.random.randint(0, len(lines))]
                lines += [f'{{"text":"{self.words()}"}}\n'] * self.random.randrange(2)
                machine.write(path, "".join(lines))
                if not machine.prose_only:
                    conversation.native.update(WORD.findall("".join(lines)))
        machine.do("document")

    def switch_prose_only(self, machine):
        machine.prose_only = not machine.prose_only
        machine.configure("")

    def sync(self, machine):
        machine.sync()

    def forget(self, machine):
        shutil.rmtree(machine.library / ".cache", ignore_errors=True)

    def erase(self, machine):
        listed = {session["name"] for session in machine.listed()}
        if known := [each for each in self.conversations if each.name in listed]:
            conversation = self.random.choice(known)
            conversation.was_erased = True
            machine.do("erase", conversation.name, "--yes")

    def undo(self, machine):
        for held in machine.do("erase", "--held", "--dry-run")["sessions"]:
            if held["reason"] == "erased":
                machine.do("erase", "--undo", f"{held['agent']}:{held['session_id']}")

    def copy_library(self, machine):
        """Copy the library aside, or an earlier copy back over it, deleting nothing."""
        if machine.backup:
            shutil.copytree(machine.backup, machine.library / ".git", dirs_exist_ok=True)
            shutil.rmtree(machine.backup)
            machine.backup = None
        else:
            machine.backup = shutil.copytree(machine.library / ".git", machine / "backup")

    def repair(self, machine):
        machine.do("verify", "--repair")

    def check(self):
        for machine in self.machines:
            self.repair(machine)
        for machine in self.machines * 4:
            machine.sync()
        assert len({machine.head() for machine in self.machines}) == 1
        for machine in self.machines:
            assert not machine.do("document")["commits"]
            machine.do("verify")
            machine.fsck()
            assert not re.search("(ALPHA|BETA)-", machine.objects())
        machine = self.machines[0]
        listed = {session["name"] for session in machine.listed()}
        prose = set(WORD.findall(machine.newest("*/prose/*.jsonl")))
        native = set(WORD.findall(machine.newest("*/native/*")))
        for each in self.conversations:
            if not each.was_erased:
                assert (each.said - prose, each.native - native) == (set(), set()), each.name
            elif each.name in listed:
                turns = [turn for turns in each.turns.values() for turn in turns]
                assert set(WORD.findall(" ".join(turn.prompt for turn in turns))) <= prose
            else:
                assert not (each.said | each.native) & set(WORD.findall(machine.objects()))
        assert prose <= {word for each in self.conversations for word in each.said}


def test_a_short_series_loses_and_reveals_nothing(tmp_path):
    World(tmp_path, 1, ["claude", "aider", "markdown"]).play(25)


_GROUPS = [sorted(FORMATS)[start::6] for start in range(6)]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(rounds(len(_GROUPS))))
def test_every_reader_loses_and_reveals_nothing(tmp_path, seed):
    forms = ["claude", *_GROUPS[seed % len(_GROUPS)]]
    World(tmp_path, seed, forms).play(50)
