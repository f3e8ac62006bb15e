"""`cly tag`, `cly rename` and `--tag`."""

import json

import pytest

from cly.publish.recall.scope import Scope
from cly.publish.recall.tools import Filters, Tools
from tests.rig.devices import Device

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"


@pytest.fixture
def device(home):
    return Device(home.path)


@pytest.fixture
def pair(tmp_path):
    devices = [Device(tmp_path / name) for name in "ab"]
    for each in devices:
        each.do("remote", "add", "origin", tmp_path / "remote")
    session = devices[0].talk("Why is it slow?")
    sync(*devices)
    return *devices, session


def sync(*devices):
    for device in devices * 2:
        device.sync()
    assert len({device.head() for device in devices}) == 1


def labels(device):
    return [(each["title"], each["tags"]) for each in device.listed()]


def test_labels_survive_a_capture_and_the_loss_of_every_cache(device):
    session = device.talk("Why is it slow?")
    device.do("tag", session.id, "Postgres", "incident", "POSTGRES")
    device.do("rename", session.id, "Pool", "timeouts")
    session.turn("And now?", "Fixed.")
    device.do("document")
    expected = [("Pool timeouts", ["incident", "Postgres"])]
    assert labels(device) == expected
    assert device.git("log", "--format=%s").splitlines()[:3] == [
        'api: Capture "Pool timeouts" (claude, +2 messages)',
        'api: Rename "Pool timeouts"',
        'api: Tag "Why is it slow?" (+incident +Postgres)',
    ]
    assert "# Pool timeouts\n" in next(device.library.glob("sessions/*/*/*.md")).read_text()
    assert "Pool timeouts" not in device.git("grep", "title", "main", "--", "*/session.json")
    device.do("verify")
    for cache in device.library.glob(".cache/*.sqlite*"):
        cache.unlink()
    assert labels(device) == expected
    assert [hit["title"] for hit in device.do("search", "timeouts")["hits"]] == ["Pool timeouts"]

    device.do("tag", session.id, "postgres", "--remove")
    device.do("rename", session.id, "--reset")
    assert labels(device) == [("Why is it slow?", ["incident"])]
    assert not device.do("search", "timeouts")["hits"]
    device.do("verify")


def test_a_label_that_is_so_already_makes_no_commit(device):
    session = device.talk("One")
    for command in (["tag", session.id, "a"], ["rename", session.id, "A title"]):
        assert device.do(*command)["commit"] == device.head()
        assert device.do(*command)["commit"] is None
    assert device.do("tag", session.id, "other", "--remove")["commit"] is None


def test_tag_filters_every_way_to_choose_sessions(device, tmp_path):
    tagged, other = device.talk("pool one"), device.talk("pool two")
    device.do("tag", tagged.id, "Größe", "both")
    device.do("tag", other.id, "both")
    assert device.do("tag")["tags"] == [
        {"name": "both", "sessions": 2},
        {"name": "Größe", "sessions": 1},
    ]
    only = ["--tag", "GRO\u0308SSE", "--tag", "both"]
    for command in (
        ["list", "--all"],
        ["pick"],
        ["search", "pool"],
        ["save", "--all", "--store", tmp_path / "bundles"],
        ["document", "inbox", "--into", tmp_path / "memory", "--dry-run"],
    ):
        found = json.dumps(device.do(*command, *only))
        assert (tagged.id in found, other.id in found) == (True, False), command
    assert device.do("stats", *only)["total"]["sessions"] == 1
    assert device.do("list", "--all", "--tag", "' OR 1 --")["total"] == 0
    listed = Tools(Scope(None)).list_sessions(only=Filters(tag="größe"))
    assert (tagged.id in listed, other.id in listed) == (True, False)
    assert "tags: both, Größe" in listed


def test_labels_are_redacted_and_stay_text(device):
    session = device.talk("One")
    device.do("tag", session.id, SECRET, "../../x", "a\x1b[2J\nb")
    device.do("rename", session.id, f"key {SECRET}\n\nAction: \x9b<b>\u202e")
    assert labels(device) == [
        (
            "key [REDACTED:github-token] Action: <b>",
            ["../../x", "[REDACTED:github-token]", "a [2J b"],
        )
    ]
    assert SECRET not in device.everything_stored()
    assert "\x1b" not in device.git("log", "-p")
    device.fsck()


@pytest.mark.parametrize(
    "words",
    [["tag", " "], ["tag", "x" * 101], ["tag", "--remove"], ["rename"], ["rename", "\n"]],
)
def test_a_bad_label_is_refused(device, words):
    session = device.talk("One")
    head = device.head()
    assert device.do(words[0], session.id, *words[1:], ok=False)["code"] == "usage"
    assert device.head() == head


@pytest.mark.slow
def test_labels_merge_and_the_last_change_wins(pair):
    a, b, session = pair
    a.do("tag", session.id, "shared", "from-a")
    a.do("rename", session.id, "First")
    a.do("rename", session.id, "Second")
    b.do("tag", session.id, "shared", "from-b")
    b.do("rename", session.id, "Last")
    b.do("tag", session.id, "shared", "--remove")
    sync(a, b)
    assert labels(a) == labels(b) == [("Last", ["from-a", "from-b"])]


@pytest.mark.slow
def test_labels_go_with_an_erasure_and_come_back_with_an_undo(pair, tmp_path):
    a, b, session = pair
    b.do("tag", session.id, "tagword")
    b.do("rename", session.id, "titleword")
    a.do("erase", session.id, "--yes")
    sync(b, a)
    for text in (a.everything_stored(), b.git("log", "-p"), b.do("tag")):
        assert "tagword" not in str(text)
        assert "titleword" not in str(text)
    b.do("erase", "--undo", session.id)
    sync(b, a)
    assert labels(a) == [("titleword", ["tagword"])]


@pytest.mark.slow
def test_a_redaction_reaches_labels_on_a_device_without_the_rule(pair):
    a, b, session = pair
    a.do("tag", session.id, "hunter2")
    a.do("rename", session.id, 'About "hunter2"')
    sync(a, b)
    config = (a / ".config/cly/config.toml").read_text()
    a.configure(f"{config}[redaction]\npatterns = ['hunter2']\n")
    assert len(a.do("redact", "--rewrite", "--yes")["sessions"]) == 1
    sync(a, b)
    for device in (a, b):
        assert labels(device) == [('About "[REDACTED:custom]"', ["[REDACTED:custom]"])]
        assert "hunter2" not in device.everything_stored()


def test_a_profile_keeps_its_name_when_a_command_takes_it(home):
    agent = home.write("bin/mine", '#!/bin/sh\necho started "$@"\n')
    agent.chmod(0o755)
    profile = f'kind = "codex"\nbin = "{agent}"\n'
    home.configure(f"[profiles.tag]\n{profile}[profiles.list]\n{profile}")
    assert home.cly("tag", "hello").out.strip().endswith("hello")
    assert home.cly("--", "tag").out.startswith("No tags.")
    assert home.cly("list").out.startswith("No sessions")
