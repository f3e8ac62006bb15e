import base64
import json
import random

import pytest

from cly.ingest.activity.images import images_in
from tests.rig.fuzz import rounds
from tests.rig.pictures import png
from tests.rig.transcripts import ClaudeTranscript

TIME = "2026-03-01T10:00:00.000Z"
DATA = png(8)
URL = f"data:image/png;base64,{DATA}"
INLINE = {"inlineData": {"mimeType": "image/png", "data": DATA}}
BLOCK = {"type": "image", "mimeType": "image/png", "data": DATA}
PASTED = {
    "gemini": {"type": "user", "timestamp": TIME, "content": [INLINE]},
    "qwen": {"type": "user", "timestamp": TIME, "message": {"role": "user", "parts": [INLINE]}},
    "pi": {"type": "message", "timestamp": TIME, "message": {"role": "user", "content": [BLOCK]}},
    "opencode": {"row": {"time_created": 1772359200000, "data": {"type": "file", "url": URL}}},
}
RETURNED = [
    {"message": {"role": "toolResult", "content": [BLOCK]}},
    {"payload": {"type": "function_call_output", "output": [{"image_url": URL}]}},
    {"type": "gemini", "toolCalls": [{"result": [INLINE]}]},
    {"type": "compacted", "payload": {"replacement_history": [{"image_url": URL}]}},
]


def found(text):
    return [(image.time, image.data_url) for image in images_in(text.encode())]


@pytest.mark.parametrize("agent", PASTED)
def test_a_pasted_image_is_found_in_a_line_and_in_a_document(agent):
    assert found(json.dumps(PASTED[agent]) + "\n") == [(TIME, URL)]
    assert found(json.dumps({"messages": [PASTED[agent]]}, indent=2)) == [(TIME, URL)]


def test_what_a_tool_returned_was_not_pasted():
    assert found("".join(json.dumps(record) + "\n" for record in RETURNED)) == []


def test_damaged_records_give_no_error_and_nothing_but_pictures():
    rng, line = random.Random(4), json.dumps(PASTED["gemini"]).encode() + b"\n"
    for _ in range(rounds(300)):
        at = rng.randrange(len(line))
        damaged = line[:at] + rng.randbytes(rng.randrange(3)) + line[at + rng.randrange(5) :]
        assert all(image.data.startswith(b"\x89PNG") for image in images_in(damaged))


@pytest.mark.slow
def test_an_export_says_when_it_holds_images(home):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": DATA}}
    ClaudeTranscript(home, "shot").user([{"type": "text", "text": "Look"}, image])
    for how in ("shot -o one.md", "shot --format html", "--all"):
        assert "1 pasted image, from claude:shot" in home.cly("export", *how.split()).err
    assert home.json("export", "shot", "--images")["images"] == 1
    assert not home.cly("export", "shot", "-o", "one.html", "--no-images").err


def test_an_image_given_to_the_real_codex_is_exported(home, agents):
    picture = home.write("shot.png", base64.b64decode(png(70)))
    session = agents.turn("codex", "Look at this", f"--image={picture}")
    exported = json.loads(home.cly("export", session, "--format", "json", "--images").out)
    assert [len(message.get("images", ())) for message in exported["messages"]] == [1, 0]
