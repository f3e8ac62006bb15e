import json

import pytest

from cly.ingest.background.service import part_status, worker
from cly.ingest.background.worker import CHECKPOINTS
from cly.restore.snapshots import shelf
from cly.store.library import Library
from cly.store.system.process_identity import boot_id
from tests.rig.login import FakeSystemctl, run_login
from tests.rig.waiting import wait_until

SKIP = "--dangerously-skip-permissions"


@pytest.fixture(autouse=True)
def _no_worker_is_left(home):
    FakeSystemctl(home)
    yield
    worker().stop()


def checkpoint():
    with Library.open() as library:
        found = shelf.read_checkpoint(library)
    return found and (found.sequence, [one.session_id for one in found.sessions])


def status(home):
    return home.json("snapshot", "auto", "status")


def enable(home, *options):
    """Return the login service, after the worker's first round."""
    service = home.json("snapshot", "auto", "enable", "--interval", 3600, *options)["login"]["path"]
    wait_until(lambda: part_status(CHECKPOINTS).rounds, "the first round")
    return service


def reboot(desk):
    """End every process, and make all that was recorded belong to an earlier boot."""
    worker().stop()
    desk.crash()
    for name in ("runs.jsonl", "snapshot-auto.json"):
        path = desk.home.state / name
        path.write_text(path.read_text().replace(boot_id(), "an-earlier-boot"))


@pytest.mark.slow
def test_the_checkpoint_changes_only_with_a_whole_inventory(desk, home):
    first = desk.claude().history.id
    for _ in range(2):
        home.cly("_checkpoint")
    assert (checkpoint(), home.git("rev-list", "--count", "HEAD")) == ((1, [first]), "1")
    second = desk.codex().history.id
    assert home.json("snapshot", "auto", "save")["changed"]
    desk.launch("codex")
    assert "no known conversation" in home.cly("_checkpoint", status=1).err
    assert home.json("snapshot", "auto", "save", status=1)["code"] == "unresolved"
    desk.crash()
    home.cly("_checkpoint")
    home.cly("snapshot", "auto", "save", status=3)
    assert checkpoint() == (2, [first, second])
    assert home.json("snapshot", "restore", "latest", status=3)["code"] == "no-snapshot"


@pytest.mark.slow
def test_a_welcome_screen_reopens_as_a_new_conversation(desk, home):
    lock = home.write(".codex/thread-writer-locks/abc.lock", "")
    desk.launch("codex", "--search", env={"PREPARE": f"held = open({str(lock)!r})"})
    home.cly("snapshot", "auto", "save")
    desk.crash()
    home.cly("snapshot", "restore", "auto")
    assert desk.starts(2)[1].arguments == ["--search"]
    assert home.json("snapshot", "restore", "auto")["sessions"][0]["status"] == "active"


@pytest.mark.slow
def test_login_restores_once_a_boot_and_never_with_bypass(desk, home):
    session_id = desk.claude("--ide", SKIP).history.id
    service = enable(home)
    desk.crash()
    assert run_login(home, service).status == 0
    assert not desk.windows()

    reboot(desk)
    assert run_login(home, service).status == 0
    assert desk.starts(2)[1].flags == ["--ide", "--resume", session_id]
    assert status(home)["worker"]["running"]
    desk.crash()
    run_login(home, service)
    assert len(desk.windows()) == 1

    off = home.json("snapshot", "auto", "disable")
    assert (off["enabled"], off["worker"]["running"], off["login"]["enabled"]) == (False,) * 3
    assert off["checkpoint"]


@pytest.mark.slow
def test_login_can_start_the_worker_alone(desk, home):
    desk.claude()
    service = enable(home, "--no-restore-on-login")
    reboot(desk)
    run_login(home, service)
    assert not desk.windows()
    assert part_status(CHECKPOINTS).running


@pytest.mark.slow
def test_a_partial_launch_holds_the_checkpoint_until_all_are_back(desk, home):
    both = [desk.claude().history.id, desk.claude().history.id]
    service = enable(home)
    reboot(desk)
    left = home.write("windows-left", "1")
    assert run_login(home, service).status == 1
    desk.starts(3)
    left.unlink()
    run_login(home, service)
    home.cly("_checkpoint")
    assert (status(home)["hold"], len(desk.windows()), checkpoint()) == ("failed", 1, (1, both))
    assert "1 opened, 1 failed" in home.cly("snapshot", "auto").out

    home.cly("snapshot", "restore", "auto")
    desk.starts(4)
    third = desk.claude().history.id
    home.cly("_checkpoint")
    assert (status(home)["hold"], checkpoint()) == (None, (2, [*both, third]))


@pytest.mark.slow
def test_saving_supersedes_the_hold_of_a_failed_preflight(desk, home):
    lost = desk.claude()
    service = enable(home)
    reboot(desk)
    lost.history.path.unlink()
    run_login(home, service)
    other = desk.claude().history.id
    home.cly("_checkpoint")
    assert checkpoint() == (1, [lost.history.id])
    assert lost.history.id in status(home)["receipt"]["error"]
    home.cly("snapshot", "auto", "save")
    assert (status(home)["hold"], checkpoint()) == (None, (2, [other]))


@pytest.mark.slow
def test_the_workers_errors_show_in_the_status(desk, home):
    desk.launch("codex")
    enable(home)
    assert "no known conversation" in json.dumps(status(home)["worker"])
