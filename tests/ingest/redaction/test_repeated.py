"""A secret that its name gave away also goes where it stands bare in the same session."""

import json
import shutil
from urllib.parse import quote

import pytest

from cly.ingest.pipeline import chunks
from cly.ingest.redaction import Redactor
from cly.ingest.redaction.named_values import NamedValues
from tests.ingest.redaction.secrets import body
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript

SECRET = body(18)
MARKER = "[REDACTED:repeated-secret]"


@pytest.fixture
def device(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "_BLOCK_BYTES", 2000)
    return Device(tmp_path / "home")


def padded(transcript):
    return transcript.tool("filler " * 900)


@pytest.mark.parametrize("options", [(), ("--prose-only",)])
def test_later_text_in_later_captures(device, options):
    transcript = padded(ClaudeTranscript(device).user("Look")).tool(f"DB_PASSWORD={SECRET}")
    for number in range(3):
        device.do("document", *options)
        padded(transcript).user(f"Try {SECRET} {number}")
    device.do("document", *options)
    assert device.prompts() == {"Look", *(f"Try {MARKER} {number}" for number in range(3))}
    assert SECRET not in device.everything_stored()


@pytest.mark.parametrize("ending", [b"\n", b"\r\n"])
def test_a_later_capture_scans_again_only_the_line_that_named_it(tmp_path, monkeypatch, ending):
    device, scanned, redact = Device(tmp_path / "home"), [], Redactor.json
    transcript = padded(padded(ClaudeTranscript(device)).tool(f"DB_PASSWORD={SECRET}"))
    transcript.path.write_bytes(transcript.path.read_bytes().replace(b"\n", ending))
    device.do("document")
    transcript.user(f"Try {SECRET}")

    def watched(self, chunk, *rest):
        scanned.append(chunk)
        return redact(self, chunk, *rest)

    monkeypatch.setattr(Redactor, "json", watched)
    device.do("document")
    assert device.prompts() == {f"Try {MARKER}"}
    assert b"DB_PASSWORD" in b"".join(scanned) and b"filler" not in b"".join(scanned)


def test_a_lost_cache_gives_the_same_session(device):
    transcript = ClaudeTranscript(device).user(f"DB_PASSWORD={SECRET}")
    device.do("document")
    transcript.user(f"Try {SECRET}")
    device.do("document")
    before = device.head()
    [cache] = (device / ".local").rglob(".cache")
    shutil.rmtree(cache)
    device.do("document")
    assert device.head() == before


def test_earlier_text_of_the_same_capture(device):
    padded(ClaudeTranscript(device).user(f"Use {SECRET}")).tool(f"DB_PASSWORD={SECRET}")
    device.do("document")
    assert device.prompts() == {f"Use {MARKER}"}
    assert SECRET not in device.everything_stored()


def test_earlier_text_of_an_earlier_capture_leaves_the_newest_state(device):
    transcript = device.talk(f"Use {SECRET}")
    transcript.tool(f"DB_PASSWORD={SECRET}").user("Thanks")
    device.do("document")
    assert len(device.listed()) == 1
    assert device.prompts() == {f"Use {MARKER}", "Thanks"}


def test_a_value_named_by_a_subagent(device):
    transcript = ClaudeTranscript(device).user("Look")
    subagent = ClaudeTranscript(device, transcript.id)
    subagent.path = transcript.path.with_suffix("") / "subagents/agent-a1.jsonl"
    subagent.tool(f"DB_PASSWORD={SECRET}")
    for number in range(2):
        transcript.user(f"Try {SECRET} {number}")
        device.do("document")
    assert len(device.prompts()) == 3
    assert SECRET not in device.everything_stored()


def test_rewriting_history_finds_it_too(device, monkeypatch):
    with monkeypatch.context() as weaker:
        for method in ("json", "plain"):
            weaker.setattr(Redactor, method, lambda _, chunk, *rest: chunk)
        ClaudeTranscript(device).user(f"Use {SECRET}").tool(f"DB_PASSWORD={SECRET}")
        device.do("document")
    assert SECRET in device.everything_stored()
    device.do("redact", "--rewrite", "--yes")
    assert SECRET not in device.everything_stored()


def redacted(*records):
    chunk = "\n".join(map(json.dumps, records)).encode()
    return [json.loads(line) for line in Redactor().json(chunk, {}, NamedValues()).splitlines()]


def test_other_spellings_of_the_value():
    value = f'{body(8)}"é/&{body(8)}'
    spellings = [value, json.dumps([value]), quote(value, safe="")]
    assert redacted({"password": value}, spellings)[1] == [MARKER, f'["{MARKER}"]', MARKER]


def test_words_escapes_and_the_records_own_fields_stay():
    value = "n" + body(12)
    named = [f"DB_PASSWORD={value}", "DB_PASSWORD=postgres1", "PGPASSWORD=swordfish"]
    others = {"uuid": value, "cwd": f"/code/{value}", "text": f"swordfish\n{value[1:]}"}
    assert redacted(named, others)[1] == others
