import shutil

import pytest

from tests.faults.scenarios import SCENARIOS, archived
from tests.faults.sweep import FAULTS, Sweep

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1800)]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("prepare", SCENARIOS)
def test_fault_at_any_write_loses_nothing_and_a_second_run_completes(
    home, tmp_path_factory, prepare, fault
):
    scenario = prepare(home)
    before = archived(home)
    before.pop(scenario.removes, None)
    folders = [home / ".local", *scenario.also_changes]
    sweep = Sweep(home, scenario.arguments, folders, tmp_path_factory.mktemp("sweep"))
    points = sweep.points()
    expected = scenario.outcome(home)
    stopped = 0

    for point in points:
        sweep.reset()
        result = sweep.disturb(point, fault)
        print(point, result)
        stopped += result.status != 0
        assert "Traceback" not in result.err
        assert "fault in cly" not in result.err
        if (home.library / ".git").exists():
            home.fsck()
        # Read from a copy, so that the second run is the one to meet the stale caches.
        after = archived_in_copy(home, tmp_path_factory)
        for name, (prose, native) in before.items():
            assert after[name][0][: len(prose)] == prose
            assert after[name][1].startswith(native)
        again = home.cly(*scenario.arguments, status=None)
        assert again.status in scenario.statuses, again
        assert scenario.outcome(home) == expected

    assert stopped > len(points) / 2


def archived_in_copy(home, tmp_path_factory):
    copy = type(home)(tmp_path_factory.mktemp("copy"))
    if home.library.exists():
        shutil.copytree(home.library, copy.library)
    try:
        return archived(copy)
    finally:
        shutil.rmtree(copy.path)
