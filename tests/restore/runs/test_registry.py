import json
import os
import random
import subprocess
import threading

import pytest

from cly.restore.runs import log
from cly.restore.runs.fold import read_runs
from cly.store.errors import FormatTooNew
from cly.store.system.process_identity import ProcessId, identify, this_process
from tests.rig.fuzz import rounds

ROUNDS = rounds(300)
DEAD = "1:1:another-boot"


def start(session_id, process=DEAD, **fields):
    log.append("start", process=process, agent="claude", session_id=session_id, **fields)


def summary():
    return [(run.session_id, run.status) for run in read_runs()]


def test_identity_is_the_pid_with_its_start_and_boot():
    with subprocess.Popen(["sleep", "600"]) as child:
        real = identify(child.pid)
        recycled = ProcessId(real.pid, real.start - 1, real.boot)
        rebooted = ProcessId(real.pid, real.start, "another")
        for other in (recycled, rebooted):
            assert not other.is_alive()
            assert not other.signal(9)
        assert ProcessId.parse(str(real)).is_alive()
        assert real.signal(9)
        os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
        assert not real.is_alive()  # a zombie


def test_a_switch_closes_one_run_and_keeps_the_flags_for_the_next():
    me = str(this_process())
    start("a", me, source="launch", flags=["--ide"], directory="/code")
    start("a", me, source="hook", trigger="compact", directory="/code/wandered")
    start("b", me, source="hook", trigger="clear", directory="/code/wandered")
    log.append("end", process=me, session_id="a", outcome="closed", reason="clear")
    assert summary() == [("a", "closed"), ("b", "live")]
    assert {(run.flags, run.directory) for run in read_runs()} == {(("--ide",), "/code")}


def test_forgetting_touches_only_the_deaths_before_it():
    start("a")
    log.append("forgotten", agent="claude", session_id="a")
    start("a", "2:2:another-boot")
    assert summary() == [("a", "closed"), ("a", "killed")]


def test_torn_lines_and_unknown_events_are_skipped(home):
    start("a", directory="/caf\udce9")
    with open(log.registry_path(), "ab") as file:
        file.write(b'{"v":1,"ts":"t","event":"novel","more":1}\n[]\n\0\0\0{"v":1,"ts":"2026')
    start("b", "2:2:another-boot")
    assert summary() == [("a", "killed"), ("b", "killed")]
    assert read_runs()[0].directory == "/caf\udce9"


def test_open_permissions_are_closed(home):
    home.write(log.registry_path(), "").chmod(0o644)
    home.state.chmod(0o755)
    start("a")
    modes = [os.stat(path).st_mode & 0o777 for path in (home.state, log.registry_path())]
    assert modes == [0o700, 0o600]


def test_a_newer_format_is_refused(home):
    home.write(log.registry_path(), '{"v":2,"ts":"t","event":"start"}\n')
    with pytest.raises(FormatTooNew):
        read_runs()


def test_fifty_writers_during_a_rewrite_lose_nothing(home):
    start("old")
    writers = [threading.Thread(target=start, args=(f"s{n}", f"{n + 2}:1:b")) for n in range(50)]

    def prune(lines):
        for writer in writers:
            writer.start()
        for writer in writers[:25]:  # These end although the lock is never released to them.
            writer.join()
        return []

    log.rewrite(prune)
    for writer in writers:
        writer.join()
    assert sorted(run.session_id for run in read_runs()) == sorted(f"s{n}" for n in range(50))
    start("last", "99:1:b")
    assert len((home.state / "runs.jsonl").read_text().splitlines()) == len(read_runs()) == 51


def test_any_order_of_events_leaves_a_process_at_most_one_open_run(home):
    generator = random.Random(2)
    choices = {
        "event": ["start", "bind", "end", "forgotten", "restoring", "launch-failed"],
        "process": [DEAD, "2:2:b", "nonsense"],
        "session_id": ["a", "b", None],
        "source": ["hook", "launch", "adopt", "user"],
        "outcome": ["closed", "interrupted", "headless", "new"],
    }
    for _ in range(ROUNDS):
        events = [
            {"v": 1, "ts": str(n), "agent": "claude"}
            | {key: generator.choice(values) for key, values in choices.items()}
            for n in range(12)
        ]
        home.write(log.registry_path(), "\n".join(map(json.dumps, events)))
        unended = [run.process for run in read_runs() if run.status == "killed"]
        assert len(unended) == len(set(unended))
