"""People upgrade one machine before the others. Nothing is lost or comes back meanwhile."""

import json

import pytest

from cly.store.errors import ClyError
from tests.rig.devices import Device, unpacked
from tests.rig.transcripts import ClaudeTranscript

pytestmark = pytest.mark.slow

WORDS = ("keptword", "firstword", "secondword", "secretword")


class Machine(Device):
    """A device that runs the release until it is upgraded."""

    def __init__(self, path, released):
        self.released = released
        super().__init__(path)
        self.do("remote", "add", "origin", path.with_name("remote"))

    def do(self, *arguments, ok=True):
        if not self.released:
            return super().do(*arguments, ok=ok)
        document = self.json(*arguments, program=self.released, status=None)
        assert ok in (None, document["ok"]), document
        return document

    def upgrade(self):
        self.released = None

    def format(self):
        return json.loads(self.git("show", "main:cly.json"))["format"]

    def redact(self, word, ok=True):
        config = (self / ".config/cly/config.toml").read_text()
        self.configure(f"{config}[redaction]\npatterns = ['{word}']\n")
        self.do("redact", "--rewrite", "--yes", ok=ok)

    def warnings(self):
        return [warning["code"] for warning in self.sync()["warnings"]]


@pytest.fixture
def machines(tmp_path, released):
    """Two that share four sessions in format 1."""
    a, b = (Machine(tmp_path / name, released) for name in "ab")
    sessions = {word: ClaudeTranscript(a).turn(f"Say {word}", "Ok.") for word in WORDS}
    a.do("document")
    a.sync(), b.sync()
    return a, b, {word: session.id for word, session in sessions.items()}


def assert_converged(a, b, prompts, gone):
    for machine in (a, b, a, b):
        machine.sync()
    assert (a.warnings(), a.head(), a.format()) == ([], b.head(), 2)
    files = [path.read_bytes() for path in a.path.with_name("remote").rglob("*") if path.is_file()]
    stored = ["".join(map(unpacked, files))]
    for machine in (a, b):
        machine.do("erase", "--held", "--yes")
        assert machine.prompts() == prompts
        machine.do("verify")
        machine.fsck()
        stored.append(machine.everything_stored())
    assert not [word for word in gone for text in stored if word in text]
    paths = a.git("ls-tree", "-r", "--name-only", "main", "sessions")
    assert paths.count("/README.md") == paths.count("/session.json") == len(prompts)


def test_the_upgrade_is_one_step_that_rewrites_nothing(machines, monkeypatch):
    a, _, ids = machines
    before = a.head()
    a.upgrade()
    assert (len(a.listed()), a.head()) == (4, before), "reading changes nothing"

    def killed(*arguments):
        raise ClyError("Killed.")

    with monkeypatch.context() as patch:
        patch.setattr("cly.store.transaction.move_head", killed)
        a.do("tag", ids["keptword"], "mine", "--no-refresh", ok=False)
    assert len(a.json("list", "--all", program=machines[1].released)["sessions"]) == 4

    a.do("tag", ids["keptword"], "mine", "--no-refresh")
    assert a.git("log", "--format=%s", f"{before}..main").splitlines()[1:] == [
        "Upgrade the library to format 2"
    ]
    changes = a.git("diff", "--name-status", before, "main~").splitlines()
    assert [line for line in changes if not line.startswith("A")] == ["M\tcly.json"]
    a.do("document")
    upgraded = a.head()
    a.do("verify")
    ClaudeTranscript(a).turn("Later", "Ok.")
    for command in (["list"], ["document"], ["erase", ids["keptword"], "--yes"], ["gc"]):
        refused = a.json(*command, program=machines[1].released, status=None)
        assert refused["code"] == "format-too-new"
    assert a.head() == upgraded


def test_the_older_machine_waits_and_then_catches_up(machines):
    a, b, ids = machines
    b.talk("Sent before")
    b.sync()
    a.upgrade()
    a.talk("From the newer")
    a.do("tag", ids["secondword"], "tagword")
    a.do("erase", ids["firstword"], "--yes")
    assert "Sent before" in a.prompts()
    (warning,) = a.sync()["warnings"]
    assert warning["code"] == "device-outdated"
    assert (b.state / "device").read_text().strip() in warning["error"]

    b.talk("From the older")
    head = b.head()
    assert b.do("sync", ok=False)["code"] == "format-too-new"
    assert (b.head(), b.format()) == (head, 1)
    b.do("erase", ids["secondword"], "--yes", ok=False)
    b.redact("secretword", ok=False)
    b.upgrade()
    prompts = {"Say keptword", "Say [REDACTED:custom]", "Sent before"}
    prompts |= {"From the newer", "From the older"}
    assert_converged(a, b, prompts, [*WORDS[1:], "tagword"])


@pytest.mark.parametrize("remover", ["older", "newer"])
def test_what_either_side_removes_leaves_the_others_messages(machines, remover):
    """The other machine lacks the rule, and its upgrade has given each session a new tree."""
    a, b, ids = machines
    a.upgrade()
    for word in WORDS[1:]:
        a.do("tag", ids[word], "mine")
    assert "secretword" in a.git("log", "--format=%B")
    acting = b if remover == "older" else a
    acting.do("erase", ids["firstword"], "--yes")
    acting.redact("secretword")
    a.sync()
    assert not {"firstword", "secretword"} & set(a.git("log", "-p").replace('"', " ").split())
    b.upgrade()
    prompts = {"Say keptword", "Say secondword", "Say [REDACTED:custom]"}
    assert_converged(a, b, prompts, ["firstword", "secretword"])


def test_the_older_machines_redaction_reaches_what_a_better_reader_found(machines):
    a, b, _ = machines
    session = ClaudeTranscript(a).turn("Make a plan", "Ok.")
    session.tool("Approved.", "ExitPlanMode", {"plan": "Use planword as the key."})
    a.do("document")
    a.sync(), b.sync()
    a.upgrade()
    a.do("document")
    assert "planword" in str(a.prose(session.id))
    b.redact("planword")
    session.path.unlink()
    a.sync()
    a.do("document")
    assert "Use [REDACTED:custom] as the key." in str(a.prose(session.id))
    b.upgrade()
    assert_converged(a, b, {"Make a plan", *(f"Say {word}" for word in WORDS)}, ["planword"])


def test_both_versions_filter_format_1_alike(machines):
    a, b, ids = machines
    first = a.head()
    a.upgrade()
    for machine in (a, b):
        machine.do("remote", "remove", "origin")
        machine.do("erase", ids["firstword"], "--yes")
        machine.redact("secretword")
    roots = {machine.git("rev-list", "--max-parents=0", "main") for machine in (a, b)}
    assert len(roots) == 1
    assert roots != {first}
