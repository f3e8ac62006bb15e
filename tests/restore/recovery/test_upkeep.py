"""`cly forget` and `cly prune`."""

import json
import os
import random
import subprocess
import sys

import pytest

from cly.restore.recovery.survey import survey
from cly.restore.recovery.upkeep import prune
from cly.store.system.process_identity import this_process
from tests.rig.fuzz import rounds
from tests.rig.home import CLY
from tests.rig.past import DAY

ROUNDS = rounds(50)


@pytest.mark.slow
def test_forget_closes_the_named_and_the_dead_forks_only(home, past):
    past.run("api", None)
    past.run("web")
    past.run("copy", forked_from="web")
    past.run("twin", None, forked_from="web", process=str(this_process()))
    assert home.json("forget", "api", "twin", status=1)["code"] == "already-open"
    home.cly("forget", status=2)
    home.cly("forget", "web", "--dry-run")
    home.cly("forget", "claude:ap", "--forks")
    expected = {"api": "closed", "web": "interrupted", "copy": "closed", "twin": "live"}
    assert past.statuses() == expected


@pytest.mark.slow
def test_prune_drops_only_what_is_old_and_cannot_come_back(home, past):
    past.run("closed", "closed", ago=40 * DAY)
    past.run("erased", ago=40 * DAY).path.unlink()
    past.run("waiting", ago=40 * DAY)
    past.run("recent", "closed", ago=20 * DAY)
    past.run("running", None, ago=40 * DAY, process=str(this_process()))
    past.event("from-the-future")
    before = past.registry.read_bytes()
    assert home.json("prune", "--dry-run")["dropped_sessions"] == 2
    assert past.registry.read_bytes() == before
    assert home.json("prune")["dropped_events"] == 4
    assert set(past.statuses()) == {"waiting", "recent", "running"}
    assert "from-the-future" in past.registry.read_text()
    home.cly("prune", "--days", "10")
    assert set(past.statuses()) == {"waiting", "running"}


def test_pruning_never_changes_the_status_of_what_it_keeps(home, past):
    transcript = str(past.run("any").path)
    os.utime(transcript, (1, 1))
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        past.registry.write_bytes(b"")
        for day in range(60, 20, -1):
            fields = {"agent": "claude", "session_id": f"s{rng.randrange(6)}"}
            kind = rng.choice(["start", "start", "end", "end", "forgotten"])
            if kind != "forgotten":
                fields |= {"process": f"{day // 8 * 3 + rng.randrange(3)}:1:old", "source": "hook"}
                fields |= {"transcript": transcript, "outcome": rng.choice(["closed", "killed"])}
            past.event(kind, day * DAY, **fields)
        before = {each.key: each.status for each in survey(record=False)}
        prune(rng.uniform(0, 50), dry_run=False)
        after = {each.key: each.status for each in survey(record=False)}
        assert after.items() <= before.items(), seed
        assert {before[key] for key in before.keys() - after.keys()} <= {"closed"}, seed


@pytest.mark.slow
def test_fifty_hooks_during_prunes_lose_no_event(home, past):
    for number in range(2000):
        past.event("end", 90 * DAY, process=f"{number + 1}:1:old")
    # Each prune finds a torn line, so each one replaces the file.
    pruning = """
import select, sys
from cly.restore.recovery.upkeep import prune
from cly.restore.runs import log
while not select.select([sys.stdin], [], [], 0.01)[0]:
    log.rewrite(lambda lines: [*lines, b"torn"])
    prune(30, dry_run=False)
"""
    env = home.env | {"CLAUDE_PID": str(os.getpid())}
    with subprocess.Popen(
        [sys.executable, "-c", pruning], stdin=subprocess.PIPE, env=env
    ) as pruner:
        hooks = []
        for number in range(50):
            payload = {"hook_event_name": "SessionStart", "session_id": f"s{number}"}
            with home.write(f"input/{number}", json.dumps(payload)).open() as stdin:
                hooks.append(subprocess.Popen([CLY, "hook", "claude"], stdin=stdin, env=env))
        assert [hook.wait() for hook in hooks] == [0] * 50
    assert pruner.returncode == 0
    assert set(past.statuses()) == {f"s{number}" for number in range(50)}
    assert ":old" not in past.registry.read_text()
