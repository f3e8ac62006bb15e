"""A folder is the same folder whether its accents are composed or not."""

import itertools
from unicodedata import normalize

import pytest

from cly.restore.transplant.destination import mapped
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript

FORMS = [normalize(form, "café-한글") for form in ("NFC", "NFD")]
both_ways = pytest.mark.parametrize(("recorded", "typed"), list(itertools.permutations(FORMS)))


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path / "home")


@both_ways
@pytest.mark.parametrize("pattern", ["/code/{}", "*/{}", "/code/{}/su?"])
def test_exclusion_holds(device, recorded, typed, pattern):
    config = device / ".config/cly/config.toml"
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(f"[exclude]\ndirectories = ['{pattern.format(typed)}']\n", encoding="utf-8")
    ClaudeTranscript(device, directory=f"/code/{recorded}/sub").turn("private", "yes")
    device.talk("public")
    assert device.prompts() == {"public"}


@both_ways
def test_list_finds_the_directory_and_its_files(device, recorded, typed):
    transcript = ClaudeTranscript(device, directory=f"/code/{recorded}").turn("hello", "hi")
    transcript.tool("done", "Write", {"file_path": f"/code/{recorded}/a.py", "content": "x"})
    device.talk("elsewhere")
    for option in (("--dir", f"/code/{typed}"), ("--file", f"/code/{typed}/a.py")):
        assert [s["title"] for s in device.do("list", *option)["sessions"]] == ["hello"]


@both_ways
def test_restore_writes_where_claude_code_looks(device, recorded, typed):
    transcript = ClaudeTranscript(device, directory=f"/code/{recorded}")
    transcript.turn(f"Read /code/{typed}/a.py", "Done")
    device.do("document")
    transcript.path.unlink()
    (device / recorded).mkdir()
    device.do("restore", transcript.id, "--map-dir", f"/code/{typed}={device / typed}")
    [restored] = (device / ".claude/projects").glob("*/*.jsonl")
    assert restored.parent == ClaudeTranscript(device, directory=device / FORMS[0]).path.parent
    assert f"Read {device / recorded}/a.py" in restored.read_text(encoding="utf-8")


@both_ways
def test_mapping_keeps_the_rest_of_the_path(recorded, typed):
    assert mapped(f"/a/{recorded}/{recorded}", {f"/a/{typed}": "/b"}) == f"/b/{recorded}"
