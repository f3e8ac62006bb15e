import json
import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from cly.ingest.background import collector, log
from cly.ingest.background.collector import collector_status
from cly.ingest.background.service import worker
from cly.ingest.background.worker import COLLECTOR, JobState, Record, Schedule
from cly.store.errors import FormatTooNew
from cly.store.library import Library
from cly.store.system.process_identity import ProcessId, this_process
from tests.rig.processes import is_alive
from tests.rig.transcripts import ClaudeTranscript
from tests.rig.waiting import wait_until


@pytest.mark.slow
def test_a_failing_command_is_recorded_without_its_secret_and_the_rest_go_on():
    token = "gh" + "p_" + "a1" * 18
    assert collector.start({"agents": (token,), "sync": True})
    status = wait_until(lambda: (now := collector_status()).rounds and now, "a round")

    text = Path(status.log).read_text()
    assert status.running
    assert "[REDACTED:github-token]" in status.last_error
    assert "No remote is configured" in text
    assert token not in text
    assert os.stat(status.log).st_mode & 0o777 == 0o600


def test_a_killed_service_is_not_running_and_can_start_again():
    collector.start({})
    first = collector_status().pid
    os.kill(first, signal.SIGKILL)
    wait_until(lambda: not collector_status().running, "the service's end")

    assert not collector.stop()
    assert collector.start({})
    assert collector_status().pid != first


def test_a_recycled_pid_is_never_signalled():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        earlier = ProcessId(bystander.pid, 1, this_process().boot)
        worker().write(
            Record(process=str(earlier), parts={COLLECTOR: JobState(Schedule(1, ()), "")})
        )
        assert not collector_status().running
        assert not worker().stop()
    assert bystander.returncode == 0


def test_stop_ends_the_round_in_progress(home):
    ClaudeTranscript(home).turn("First", "One")
    with Library.open() as library, library.lock():  # It keeps the round's capture waiting.
        collector.start({})
        [child] = wait_until(psutil.Process(collector_status().pid).children, "the round")

        assert collector.stop()
        assert not is_alive(child.pid)


def test_a_damaged_record_means_stopped_and_a_newer_one_is_refused(home):
    record = home.write(".local/state/cly/workers/service.json", b"\0\0")
    assert not collector_status().running
    record.write_text(json.dumps({"format": 2}))
    with pytest.raises(FormatTooNew):
        collector_status()
    record.unlink()


def test_the_log_is_bounded_and_keeps_the_newest_lines(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    for number in range(500):
        log.append(str(folder / "log"), f"{'x' * 4000} {number}")
    assert sum(file.stat().st_size for file in folder.iterdir()) <= 2 * log.LARGEST_BYTES
    assert (folder / "log").read_text().endswith(" 499\n")
