"""Whatever three devices do, in whatever order, they end with one history and lose nothing."""

import random
import subprocess

import pytest

from tests.rig.devices import Device, Requests, remote_text
from tests.rig.fuzz import rounds
from tests.rig.home import CLY


class World:
    def __init__(self, place, folder, seed):
        self.place, self.folder, self.random = place, folder, random.Random(seed)
        first = Device(folder / "a", place, *["--encrypt"] * (seed % 2))
        self.key = ["--key", first / ".config/cly/keys/origin.key"] * (seed % 2)
        self.devices = [first, *(Device(folder / name, place, *self.key) for name in "bc")]
        self.transcripts = {device: {} for device in self.devices}
        self.said, self.erased, self.log = {}, set(), []
        self.secrets, self.undone = set(), set()

    def step(self):
        acts = [self.talk, self.go_on, self.take_over, self.erase, self.gc, self.sync, self.cut]
        acts += [self.race, self.half, self.redact, self.undo, self.keep_up]
        (act,) = self.random.choices(acts, [3, 4, 2, 1, 1, 4, 3, 3, 1, 1, 1, 3])
        device = self.random.choice(self.devices)
        self.log.append(f"{device.path.name} {act.__name__}")
        act(device)

    def words(self, session_id):
        text = f"word{self.random.getrandbits(64):016x}"
        self.said[text] = session_id
        return text

    def talk(self, device):
        session_id = f"{self.random.getrandbits(32):08x}-0000-4000-8000-000000000000"
        self.transcripts[device][session_id] = device.talk(self.words(session_id), session_id)

    def go_on(self, device):
        if own := list(self.transcripts[device].values()):
            transcript = self.random.choice(own)
            transcript.turn(self.words(transcript.id), "ok")
            device.do("document")

    def take_over(self, device):
        theirs = self.transcripts[self.random.choice(self.devices)]
        if foreign := sorted(theirs.keys() - self.transcripts[device].keys()):
            session_id = self.random.choice(foreign)
            self.transcripts[device][session_id] = device.take_over(theirs[session_id])
            self.go_on(device)

    def erase(self, device):
        if known := sorted({session["session_id"] for session in device.listed()}):
            self.erased.add(session_id := self.random.choice(known))
            device.do("erase", session_id, "--yes", ok=None)

    def redact(self, device):
        """Every device gets the rule, and one rewrites."""
        if known := sorted(device.prompts() & self.said.keys() - self.secrets):
            self.secrets.add(self.random.choice(known))
            for each in self.devices:
                config = (each / ".config/cly/config.toml").read_text().partition("[redaction]")[0]
                each.configure(f"{config}[redaction]\npatterns = {sorted(self.secrets)}\n")
            device.do("redact", "--rewrite", "--yes", ok=None)

    def undo(self, device):
        """Another device's erasure may still win, so the session may end up there or not."""
        held = device.do("erase", "--held", "--dry-run")["sessions"]
        if erased := sorted(each["session_id"] for each in held if each["reason"] == "erased"):
            self.undone.add(session_id := self.random.choice(erased))
            device.do("erase", "--undo", session_id)

    def gc(self, device):
        device.do("gc", ok=None)

    def keep_up(self, device):
        """Another command runs on the same machine just before a merge is put in place."""
        acts = [self.go_on, self.sync, self.erase, self.redact, lambda device: device.prompts()]
        act = self.random.choice(acts)
        device.keep_up(meanwhile=lambda: act(device))

    def sync(self, device):
        device.do("sync", ok=None)

    def half(self, device):
        device.do("sync", self.random.choice(["--push", "--pull"]), ok=None)

    def remote_act(self):
        act = self.random.choice([self.sync, self.sync, self.gc, self.erase, self.redact])
        self.log[-1] += f" {act.__name__}"
        return act

    def cut(self, device):
        with Requests().cut_at(self.random.randrange(22), arrives=self.random.random() < 0.5):
            self.remote_act()(device)

    def race(self, device):
        other = self.random.choice([each for each in self.devices if each is not device])
        act, other_act = self.remote_act(), self.remote_act()
        self.go_on(device), self.go_on(other)
        with Requests().overtaken_at(self.random.randrange(18), lambda: other_act(other)):
            act(device)

    def settle(self):
        for device in self.devices:
            device.do("sync", ok=None)
        for device in self.devices * 2:
            device.sync()
        files, fresh = self.place.files(), Device(self.folder / "new", self.place, *self.key)
        for device in self.devices:
            device.sync()
            device.do("erase", "--held", "--yes")
        assert self.place.files() == files
        fresh.sync()
        assert len({device.head() for device in [*self.devices, fresh]}) == 1
        kept = {text for text, session_id in self.said.items() if session_id not in self.erased}
        found = fresh.prompts() - {"[REDACTED:custom]"}
        kept |= {text for text in found if self.said[text] in self.undone}
        kept -= self.secrets
        assert found == kept
        stored = [remote_text(self.place, self.devices[0] if self.key else None)]
        for device in [*self.devices, fresh]:
            device.fsck()
            device.do("verify")
            stored.append(device.everything_stored())
        for text in stored:
            assert {word for word in self.said if word in text} == kept
        fresh.do("verify", "--remote", "origin")


def play(place, folder, seed, steps):
    world = World(place, folder, seed)
    try:
        for _ in range(steps):
            world.step()
        world.settle()
    finally:
        print(*world.log, sep="\n")


@pytest.fixture(autouse=True)
def many_packs(monkeypatch):
    monkeypatch.setattr("cly.store.sync.packs.PACK_BYTES", 24_000)
    monkeypatch.setattr("cly.store.sync.plan._MOST_OF_A_SIZE", 3)


@pytest.mark.parametrize("place", ["folder"], indirect=True)
@pytest.mark.parametrize("seed", range(100, 100 + rounds(1)))
def test_three_devices_converge(place, tmp_path, seed):
    play(place, tmp_path, seed, 30)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("place", "seed"),
    [("folder", 0), ("folder", 1), ("folder", 2), ("seaweedfs", 3), ("sftp", 5)],
    indirect=["place"],
)
def test_three_devices_converge_on_every_store(place, tmp_path, seed):
    play(place, tmp_path, seed, 45)


@pytest.mark.slow
@pytest.mark.parametrize("place", ["folder", "seaweedfs", "sftp"], indirect=True)
def test_simultaneous_processes_converge(place, tmp_path):
    world = World(place, tmp_path, 7)
    for turn in range(4):
        commands = [["sync"], ["gc"], ["sync"]]
        for device in world.devices:
            world.talk(device), world.take_over(device)
        if turn == 2:
            victim = next(iter(world.transcripts[world.devices[0]]))
            world.erased.add(victim)
            commands = [["erase", victim, "--yes"], ["gc"], ["gc"]]
        running = [
            subprocess.Popen([CLY, "--json", *words], env=device.env, stdout=subprocess.PIPE)
            for device, words in zip(world.devices, commands, strict=True)
        ]
        upkeep = [subprocess.Popen([CLY, "_upkeep"], env=device.env) for device in world.devices]
        assert not any(b'"internal"' in process.communicate()[0] for process in running)
        assert [process.wait() for process in upkeep] == [0, 0, 0]
    world.settle()
