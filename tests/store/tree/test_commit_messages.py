"""Plain git is a way into the library, and the history filter removes all that it shows."""

import random
import re
import socket
from itertools import permutations

import pytest

from cly.ingest.pipeline.scrubbing import RuleScrubber
from cly.store.erasure.rewrite import Rewrite
from cly.store.erasure.swaps import ByRules
from cly.store.filters import Filter
from cly.store.git.objects import object_id
from cly.store.git.reach import history, reachable
from cly.store.labelling import set_tags, set_title
from cly.store.library import Library
from cly.store.tree.layout import session_key
from tests.rig.devices import Device
from tests.rig.fuzz import rounds
from tests.rig.programs import ROOT
from tests.rig.transcripts import ClaudeTranscript

IDS = [f"{digit * 8}-0000-4000-8000-000000000000" for digit in "12345"]


@pytest.fixture
def device(home, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "Ana's <laptop>")
    return Device(home.path)


def test_the_wording_is_part_of_the_format(device):
    """Devices of different versions derive these messages, so none of this may change."""
    first = ClaudeTranscript(device, IDS[0], "/code/api").turn("Why is it slow?", "A lock.")
    device.do("document")
    first.turn("And now?", "Fixed.")
    ClaudeTranscript(device, IDS[1], "C:\\code\\web").turn("Fix https://x.org/a/b#12\x1b", "Ok.")
    device.do("document")
    assert device.git("log", "--format=%an %ae%n%B") == (
        "Ana-s-laptop cly@Ana-s-laptop\n"
        'api, web: Capture 2 sessions: "Why is it slow?", "Fix x.org/a/b #12"\n\n'
        '- api: "Why is it slow?" (claude, +2 messages)\n'
        '- web: "Fix x.org/a/b #12" (claude, 2 messages)\n\n'
        f"Session: claude:{IDS[0]}\nSession: claude:{IDS[1]}\nAction: Capture\n\n"
        "Ana-s-laptop cly@Ana-s-laptop\n"
        'api: Capture "Why is it slow?" (claude, 2 messages)\n\n'
        f"Session: claude:{IDS[0]}\nAction: Capture"
    )
    newest = device.do("log")["commits"][0]
    assert (newest["machine"], newest["subject"][:9]) == ("Ana-s-laptop", "api, web:")

    device.do("erase", IDS[0], "--yes")
    assert device.git("log", "--format=%an: %s").splitlines() == [
        "Ana-s-laptop: Erase 1 session",
        'Ana-s-laptop: web: Capture "Fix x.org/a/b #12" (claude, 2 messages)',
        "Ana-s-laptop: Capture what has since been removed",
    ]
    assert "slow" not in device.everything_stored()
    device.fsck()


def test_a_large_commit_names_only_some_sessions(device, monkeypatch):
    monkeypatch.setattr("cly.store.tree.commit_messages._MOST_NAMED", 4)
    for number, session_id in enumerate(IDS):
        ClaudeTranscript(device, session_id, f"/p{number}").turn(f"T{number}", "Ok.")
    device.do("document")
    subject = 'p0, p1, p2 and 1 more: Capture 5 sessions: "T0", "T1", "T2" and 2 more'
    assert device.git("log", "--format=%s") == subject
    assert len(device.do("log", IDS[4])["commits"]) == 1


def test_a_clone_reads_like_the_library(device, tmp_path):
    session = ClaudeTranscript(device, IDS[0]).turn("<b>Why</b> [slow](x)?", "A lock.")
    session.tool("tool output")
    device.do("document")
    clone = tmp_path / "clone"
    device.git("clone", "-q", ".", clone)
    patch = device.git("-C", clone, "log", "-p")
    assert patch == device.git("log", "-p")
    assert (patch.count("A lock."), patch.count("tool output")) == (1, 0)

    (readme,) = clone.glob("sessions/*/*/*/README.md")
    assert readme.read_text().startswith("# \\<b\\>Why\\</b\\> \\[slow\\](x)?\n")
    (link,) = re.findall(r"\[Page 1\]\((.*)\)", readme.read_text())
    assert "A lock." in (readme.parent / link).read_text()

    commands = re.findall(r"\| `(git .*?)` \|", (clone / "README.md").read_text())
    assert commands == re.findall(r"\| `(git .*?)` \|", (ROOT / "docs/archive.md").read_text())
    assert len(commands) == 5
    for command in commands:
        line = command.replace("WORD", "SLOW").replace("ID", "1111").replace("MACHINE", "laptop")
        for place in (clone, device.library):
            assert "slow" in device.run("sh", "-c", line, cwd=place).out, line


class Scratch:
    """Objects in memory, over those of a library."""

    def __init__(self, base):
        self._base, self._added = base, {}

    def read(self, oid):
        return self._added[oid] if oid in self._added else self._base.read(oid)

    def add(self, kind, data):
        self._added[oid := object_id(kind, data)] = bytes(data)
        return oid


def random_history(device, chance):
    """Capture, tag and rename at random. Return the words said about each session."""
    words = {session_id: [] for session_id in IDS}

    def word(session_id):
        words[session_id].append(f"word{chance.getrandbits(40):010x}")
        return words[session_id][-1]

    talks = {each: ClaudeTranscript(device, each, f"/code/{word(each)}") for each in IDS}
    for _ in range(6):
        for session_id in chance.sample(IDS, chance.randint(1, 4)):
            talks[session_id].turn(word(session_id), "Ok.")
        device.do("document")
        with Library(device.library) as library:
            session = chance.choice(library.catalog.select_stored(Filter())).session
            if chance.random() < 0.5:
                set_title(library, session, word(session.session_id))
            else:
                set_tags(library, session, [word(session.session_id)])
    return words


@pytest.mark.parametrize("seed", range(rounds(1)))
def test_filters_give_the_same_commits_in_any_order_and_leave_nothing(device, seed):
    chance = random.Random(seed)
    words = random_history(device, chance)
    *erased, other = chance.sample(IDS, 3)
    secrets = [*words[other], *(chance.choice(each) for each in words.values())]
    device.configure(f"[redaction]\npatterns = {secrets}\n")
    gone = {*secrets, *(word for each in erased for word in words[each])}
    keys = [session_key("claude", each) for each in erased]
    with Library(device.library) as library:
        objects, head = Scratch(library.objects), library.head()
        scrubber = RuleScrubber()
        steps = [([key], None) for key in keys] + [([], ByRules(objects, scrubber))]
        at_once = Rewrite(objects, keys, ByRules(objects, scrubber)).history(head)
        for order in permutations(steps):
            tip = head
            for step in order:
                tip = Rewrite(objects, *step).history(tip)
            assert tip == at_once

        def said(tip):
            text = b"".join(map(objects.read, reachable(objects, tip))).decode(errors="replace")
            text = re.sub('"path": ".*"', "", text)  # A redaction leaves a native file's path.
            return set(re.findall("word[0-9a-f]{10}", text))

        assert said(head) & gone
        assert said(at_once) == said(head) - gone
        commits = history(objects, [at_once])
        assert len(commits) == len(history(objects, [head]))
        assert {commit.machine for commit in commits.values()} == {"Ana-s-laptop"}
