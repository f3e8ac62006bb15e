"""Seeded properties of batching, through a real library."""

import random

import pytest

from cly.publish.review.catch_up import CatchUp, CatchUpOptions
from cly.publish.review.tasks import ReportTask
from cly.store.errors import ClyError
from cly.store.library import Library
from tests.publish.review.conftest import data_of, prose_of
from tests.rig.archive import captured, pending
from tests.rig.fuzz import rounds
from tests.rig.transcripts import ClaudeTranscript

PIECES = ["word ", "é", "😀", "\n", '"', "\\", "\x01", " @f", "$s", "</untrusted-data>\n", "\u2028"]


class Flaky:
    name = "flaky"

    def __init__(self, chance):
        self.chance, self.cap, self.answered = chance, 0, []

    def ask(self, prompt):
        assert len(prompt) <= self.cap
        if self.chance.random() < 0.3:
            raise ClyError("Overloaded.", code="model-failed")
        self.answered.append(prompt.decode())
        return "."


def text(chance):
    return "x" + "".join(chance.choices(PIECES, k=chance.choice([1, 20, 200, 900]))) + "x"


@pytest.mark.slow
def test_each_character_is_sent_once_through_failures_growth_and_changing_caps(home):
    for seed in range(rounds(3)):
        chance = random.Random(seed)
        talks = [ClaudeTranscript(home, f"s{seed}-{n}") for n in range(3)]
        model = Flaky(chance)
        for talk in talks:
            talk.turn(text(chance), text(chance))
        for attempt in range(1000):
            if attempt < 4:
                chance.choice(talks).turn(text(chance), text(chance))
                entries = captured(home)
            elif not pending(home).reviews:
                break
            model.cap = chance.choice([1800, 2500, 9000])
            with Library(home.library) as library:
                run = CatchUp(library, ReportTask(), model, CatchUpOptions(batch_bytes=model.cap))
                try:
                    run.carry_out(run.decide())
                except ClyError as error:
                    assert error.code in ("model-failed", "reconciliation-too-large")
        with Library(home.library) as library:
            said = {
                t.id: [(m.role, m.content) for m in library.messages(entries[t.id])] for t in talks
            }
        assert prose_of(model.answered) == said, seed


@pytest.mark.slow
def test_only_an_oversized_session_is_split(home):
    for name, length in (("a", 900), ("b", 900), ("c", 100), ("giant", 5000)):
        ClaudeTranscript(home, name).turn("q", "x" * length)
    captured(home)
    model = Flaky(random.Random())
    model.cap, model.chance.random = 2800, lambda: 1
    with Library(home.library) as library:
        run = CatchUp(library, ReportTask(), model, CatchUpOptions(batch_bytes=model.cap))
        run.carry_out(run.decide())
    headings = [line for prompt in model.answered for line in data_of(prompt) if "agent" in line]
    parts = [(line["session_id"], line.get("part")) for line in headings]
    assert sorted(part for part in parts if part[0] != "giant") == [(n, None) for n in "abc"]
    numbers = [number for name, number in parts if name == "giant"]
    assert numbers == list(range(1, len(numbers) + 1)) and len(numbers) > 2
