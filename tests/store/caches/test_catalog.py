import shutil

import pytest

from tests.rig.home import CLY
from tests.rig.mounts import with_read_only
from tests.rig.transcripts import ClaudeTranscript


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["missing", "garbage", "half-garbage", "empty", "stale"])
def test_cache_rebuilds_itself(home, damage):
    transcript = ClaudeTranscript(home, "s").turn("a", "b")
    home.cly("document")
    (cache,) = home.library.glob(".cache/catalog*.sqlite")
    stale = cache.read_bytes()
    transcript.turn("needle", "d")
    home.cly("document")
    contents = {"garbage": b"x" * 9000, "half-garbage": stale[:4096] + b"x" * (len(stale) - 4096)}
    if damage == "missing":
        shutil.rmtree(cache.parent)
    else:
        cache.write_bytes((contents | {"empty": b"", "stale": stale})[damage])

    assert len(home.json("search", "needle", "--no-refresh")["hits"]) == 1


@pytest.mark.parametrize("lost", [".cache", ".git/objects/pack"])
def test_read_only_library_is_searched_from_its_cache_or_else_from_its_objects(home, lost):
    ClaudeTranscript(home, "s").turn("needle", "b")
    home.cly("document")
    shutil.rmtree(home.library / lost)

    result = home.run(*with_read_only(home.library), CLY, "search", "needle", "--no-refresh")

    assert (result.status, result.out[:1]) == (0, "s")
