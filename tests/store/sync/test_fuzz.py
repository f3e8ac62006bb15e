"""A remote's small files, damaged at random: a sync answers clearly and loses nothing."""

import random
import shutil

import pytest

from tests.rig.devices import Device
from tests.rig.fuzz import damaged, misshapen, rounds


@pytest.mark.parametrize("pattern", ["heads/*.json", "cly-remote.json", "packs/*.ids"])
def test_damaged_remote_files(tmp_path, pattern):
    machines = tmp_path / "machines"
    remote, good = machines / "remote", tmp_path / "good"
    writer, reader = Device(machines / "writer"), Device(machines / "reader")
    for device, prompt in ((writer, "theirs"), (reader, "mine")):
        device.do("remote", "add", "origin", remote)
        device.talk(prompt)
    writer.sync()
    shutil.copytree(machines, good)
    [path] = remote.glob(pattern)
    original, refusals = path.read_bytes(), 0
    for seed in range(rounds(12)):
        rng = random.Random(seed)
        spoil = misshapen if path.suffix == ".json" and seed % 2 else damaged
        path.write_bytes(spoil(rng, original))
        refusals += not reader.do("sync", "--pull", ok=None)["ok"]
        assert {"mine"} <= reader.prompts() <= {"mine", "theirs"}, seed
        path.write_bytes(original)
        reader.sync()
        assert reader.prompts() == {"mine", "theirs"}, seed
        reader.fsck()
        shutil.rmtree(machines)
        shutil.copytree(good, machines)
    assert refusals or path.name == "cly-remote.json"  # A torn mark is simply written again.
