import pytest

from tests.rig.devices import Device
from tests.store.by_hand import HOSTILE, commit_by_hand, take_back_by_hand


@pytest.mark.parametrize("fault", ["no-facts", "no-prose"])
def test_a_malformed_earlier_state_hides_no_other_revision(tmp_path, fault):
    device = Device(tmp_path / "device")
    session, first = device.talk("hello").id, device.head()
    commit_by_hand(device, HOSTILE[fault])
    malformed = device.head()
    take_back_by_hand(device)

    assert device.do("log", session)["commits"][-1]["commit"] == first
    assert device.do("diff", session, first)["changes"] == []
    for command in (["show", session, "--at", malformed], ["diff", session, malformed]):
        refusal = device.json(*command, status=1)
        assert refusal["code"] == "library-damaged" and "choose another" in refusal["hint"]
