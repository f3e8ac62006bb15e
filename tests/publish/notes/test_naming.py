"""Notes in a chosen folder, named by their titles."""

import pytest

from tests.rig.devices import Device


@pytest.fixture
def device(home):
    (home / "vault").mkdir()
    return Device(home.path)


def publish(device, *options, **more):
    return device.do("document", "publish", *options, **more)


def notes(device):
    return sorted(str(p.relative_to(device / "vault")) for p in (device / "vault").rglob("*.md"))


def test_titles_name_the_notes_and_a_note_is_found_again_after_a_rename(device):
    first = device.talk("Why: a/b [[slow]]?", "11111111-0000-4000-8000-000000000000")
    publish(
        device, "--to", device / "vault", "--folder", "Chats/", "--name", "{title}", "--remember"
    )
    device.talk("Why: a/b [[slow]]?", "22222222-0000-4000-8000-000000000000")
    device.talk("CLAUDE", "33333333-0000-4000-8000-000000000000")
    publish(device)
    expected = ["Chats/CLAUDE (33333333).md", "Chats/Why a b slow (22222222).md"]
    assert notes(device) == [*expected, "Chats/Why a b slow.md"]

    device.do("rename", "1111", "Another title")
    first.user("More")
    device.do("document")
    [note] = publish(device)["notes"]
    assert (note["path"], note["status"]) == ("Chats/Why a b slow.md", "updated")


@pytest.mark.parametrize(
    "option", [("--name", "{nope}"), ("--name", "../{id}"), ("--folder", "/x")]
)
def test_a_bad_layout_writes_and_remembers_nothing(device, option):
    device.talk("First")
    publish(device, "--to", device / "vault", "--remember", *option, ok=False)
    assert not notes(device)
    assert not (device / ".config/cly/config.toml").exists()
