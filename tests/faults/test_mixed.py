import itertools
import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults.scenarios import archived
from tests.rig.transcripts import ClaudeTranscript, CodexTranscript

SECONDS = 60
COMMANDS = [
    ["document"],
    ["document"],
    ["list", "--all"],
    ["search", "question"],
    ["show", "s0"],
    ["log", "s1"],
    ["stats"],
    ["save", "s0", "s1"],
    ["sync"],
    ["gc"],
    ["verify"],
    ["document", "catch-up"],
]


@pytest.mark.slow
def test_commands_at_once_while_agents_append(home, other_home):
    transcripts = [[ClaudeTranscript, CodexTranscript][n % 2](home, f"s{n}") for n in range(4)]
    said = {transcript.id: ["question", "answer"] for transcript in transcripts}
    for transcript in transcripts:
        transcript.turn("question", "answer")
    home.cly("document")
    for device in (home, other_home):
        device.cly("remote", "add", "shared", home / "remote")
    end = time.monotonic() + SECONDS

    def append():
        for number, transcript in enumerate(itertools.cycle(transcripts)):
            if time.monotonic() > end:
                return
            said[transcript.id] += [f"question {number}", f"answer {number}"]
            transcript.turn(*said[transcript.id][-2:])
            time.sleep(0.05)

    def use(seed):
        rng = random.Random(seed)
        while time.monotonic() < end:
            home.json(*rng.choice(COMMANDS))

    with ThreadPoolExecutor(5) as pool:
        for task in [pool.submit(append), *(pool.submit(use, seed) for seed in range(4))]:
            task.result()

    home.cly("document")
    home.cly("sync")
    other_home.cly("sync")
    for device in (home, other_home):
        device.fsck()
        device.cly("verify")
        assert {name.partition(":")[2]: held[0] for name, held in archived(device).items()} == said
