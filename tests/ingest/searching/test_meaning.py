import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from cly.ingest.searching.meaning.vectors import FILE
from tests.rig.devices import Device
from tests.rig.embedding import MODEL, hub_cache, model_folder, use_model
from tests.rig.transcripts import ClaudeTranscript

TEXTS = {
    "car": "The automobile would not start because its battery was flat.",
    "bread": "Knead the dough and let it rise overnight before baking.",
    "taxes": "File the quarterly return with the revenue office by April.",
}


@pytest.fixture
def device(tmp_path):
    device = Device(tmp_path / "device")
    for name, text in TEXTS.items():
        ClaudeTranscript(device, name).turn(text, "Noted.")
    device.do("document")
    return device


def first(device, words, *options):
    hits = device.do("search", words, *options)["hits"]
    return hits[0]["session_id"] if hits else None


def embedded_pages(device):
    with closing(sqlite3.connect(device.library / ".cache" / FILE)) as cache:
        return cache.execute("SELECT count(*) FROM pages").fetchone()[0]


def test_is_off_until_a_model_is_named(device):
    assert device.do("embed", ok=False)["code"] == "meaning-off"
    assert first(device, "car fails") is None


def test_missing_model_leaves_word_search_working(device):
    use_model(device, device / "nowhere")

    result = device.cly("search", "battery")

    assert result.out.startswith("car") and "words only" in result.err
    assert device.do("embed", ok=False)["code"] == "model-unavailable"


@pytest.mark.slow
def test_finds_by_meaning_while_incomplete_and_keeps_quotes_exact(device):
    use_model(device, model_folder())
    assert device.do("embed", "--seconds", 0)["waiting"] == 4
    partial = device.cly("search", "battery")
    assert partial.out.startswith("car") and "covers 33%" in partial.err
    assert device.do("embed")["waiting"] == 0

    assert first(device, "car fails to crank") == "car"
    assert first(device, "making a loaf") == "bread"
    assert first(device, "making a loaf", "--agent", "codex") is None
    assert first(device, '"car fails" to crank') is first(device, "car_fails_to_crank") is None

    ClaudeTranscript(device, "car").turn("My puppy barks at night.", "Noted again.")
    assert first(device, "puppy") == "car"
    device.do("embed")
    assert (first(device, "noisy dog"), embedded_pages(device)) == ("car", 3)

    device.do("erase", "car", "--yes")
    assert not list(device.library.glob(".cache/vectors-*"))
    assert (device.do("embed")["added"], first(device, "making a loaf")) == (4, "bread")


@pytest.mark.slow
@pytest.mark.parametrize(
    "victim", ["model/onnx/model_quantized.onnx", "model/tokenizer.json", FILE]
)
def test_damage_leaves_word_search_working(device, victim):
    use_model(device, shutil.copytree(model_folder(), device / "model"))
    device.do("embed")
    path = device.library / ".cache" / FILE if victim == FILE else device / victim
    Path(path).write_bytes(b"damaged" * 1000)

    result = device.cly("search", "battery")

    assert result.out.startswith("car") and "words only" in result.err
    # The vectors are made again, but only the user can replace a model.
    assert device.do("embed", ok=None).get("code") == (
        None if victim == FILE else "model-unavailable"
    )


@pytest.mark.slow
def test_model_from_the_hub_needs_no_network_once_it_is_here(device):
    device.env |= {"HF_HUB_CACHE": str(hub_cache()), "HF_HUB_OFFLINE": "1"}
    use_model(device, "nobody/absent")
    assert device.json("embed", status=1)["code"] == "model-unavailable"
    use_model(device, MODEL)
    device.cly("embed")
    assert first(device, "car fails to crank") == "car"
