"""An archive outlives its rules. A pattern that comes or goes stands for a change of version."""

import json
import shutil

import pytest

from tests.ingest.agents.archive import SESSION, TURNS
from tests.ingest.agents.formats import FORMATS, Turn, document
from tests.ingest.importing.conftest import conversation
from tests.rig.devices import Device

SECRET, MARKER = "ACME-12345678", "[REDACTED:custom]"
RULES = {SECRET: "", MARKER: "[redaction]\npatterns = ['ACME-[0-9]+']\n"}
FIRST = Turn(0, f"Use {SECRET} here.", "Yes.")
CHANGES = pytest.mark.parametrize(("before", "after"), [(SECRET, MARKER), (MARKER, SECRET)])


def said(device):
    [session] = device.listed()
    shown = device.do("show", session["name"], "--no-refresh")["session"]
    return [message["content"] for message in shown["messages"]]


@CHANGES
@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "kimi_wire", "opencode", "aider"])
def test_a_session_grows_and_is_read_again_as_one(tmp_path, name, before, after):
    device, write = Device(tmp_path / "a"), FORMATS[name].write
    write(device, SESSION, [FIRST])
    stores = (device / ".config/cly/config.toml").read_text() if name == "aider" else ""
    device.configure(stores + RULES[before])
    device.do("document")
    assert said(device) == [f"Use {before} here.", "Yes."]

    write(device, SESSION, [FIRST, TURNS[1]])
    device.configure(stores + RULES[after])
    device.do("document")
    assert said(device) == [f"Use {MARKER} here.", "Yes.", "continue", "Done."]

    shutil.rmtree(device.library / ".cache")
    device.do("document")
    assert said(device) == [f"Use {MARKER} here.", "Yes.", "continue", "Done."]
    assert not device.do("document")["commits"]


@pytest.mark.slow
@pytest.mark.parametrize("longer", [0, 1])
def test_devices_with_different_rules_keep_one_session(tmp_path, longer):
    devices = [Device(tmp_path / name) for name in "ab"]
    for device, rules in zip(devices, RULES.values(), strict=True):
        device.configure(rules)
        device.do("remote", "add", "origin", tmp_path / "remote")
        FORMATS["claude"].write(device, SESSION, [FIRST])
    for grown in (False, True):
        if grown:
            FORMATS["claude"].write(devices[longer], SESSION, [FIRST, TURNS[1]])
        for device in devices * 2:
            device.do("document")
            device.sync()
        assert said(devices[0]) == said(devices[1])
        assert len(said(devices[0])) == 2 + 2 * grown
        assert devices[0].head() == devices[1].head()


@CHANGES
def test_an_export_is_known_again(tmp_path, before, after):
    device = Device(tmp_path / "a")

    def take(*texts):
        path = document(device, "export.json", conversation(*texts))
        return [each["status"] for each in device.do("document", "import", path)["sessions"]]

    device.configure(RULES[before])
    assert take(FIRST.prompt, "Yes.") == ["new"]
    device.configure(RULES[after])
    assert take(FIRST.prompt, "Yes.") == ["unchanged"]
    assert take(FIRST.prompt, "Yes.", "More.") == ["updated"]
    assert said(device)[1:] == ["Yes.", "More."]

    take(f"Use {SECRET} there.", "Yes.", "More.")
    assert len(device.listed()) == 2


@pytest.mark.parametrize("is_captured", [False, True])
def test_an_import_meets_a_copy_that_other_rules_redacted(tmp_path, is_captured):
    devices = [Device(tmp_path / name) for name in "ab"]
    export = conversation(FIRST.prompt, "Yes.", agent="claude", session_id=SESSION)
    for device, rules in zip(devices, RULES.values(), strict=True):
        device.configure(rules)
        device.do("remote", "add", "origin", tmp_path / "remote")
        if is_captured and rules:
            FORMATS["claude"].write(device, SESSION, [FIRST])
            device.do("document")
        else:
            device.do("document", "import", document(device, "export.json", export))
    for device in devices * 2:
        device.sync()
    assert said(devices[0]) == said(devices[1])


def test_history_that_gemini_restates_after_a_change_is_not_new(tmp_path):
    device = Device(tmp_path / "a")
    path = FORMATS["gemini"].write(device, SESSION, [FIRST])
    device.do("document")
    device.configure(RULES[MARKER])
    again = {"id": "new", "type": "user", "content": [{"text": FIRST.prompt}]}
    path.write_text(path.read_text() + json.dumps({"$set": {"messages": [again]}}) + "\n")
    device.do("document")
    assert said(device) == [f"Use {MARKER} here.", "Yes."]
