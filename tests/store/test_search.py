import random

import pytest

from cly.ingest.capture import capture
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.search import search
from tests.rig.transcripts import ClaudeTranscript

TEXTS = {
    "pool": "The connection pool runs dry at checkout, so we raised its limit.",
    "swim": "A pool party needs no connection.",
    "code": "Call get_user_by_id() in src/api/users.py, or parseHTTPHeader.",
    "accents": "Le cafe\u0301 est fermé; die Größe stimmt.",
    "japanese": "接続プールが枯渇しました。DBサーバーを見て。",
    "chinese": "数据库迁移失败了，请检查索引。",
    "korean": "캐시를 비워 주세요.",
    "syntax": "Use NOT NULL, AND a NEAR miss in C++.",
}


@pytest.fixture
def find(home):
    for name, text in TEXTS.items():
        ClaudeTranscript(home, name).turn("Hello", text)
    with Library.open() as library:
        capture(library)
        yield lambda words: search(library.catalog, words, Filter(), 20)


def test_each_kind_of_query_finds_and_marks_its_text(find):
    cases = {
        '"connection pool"': ("pool", ["connection pool"]),
        "check*": ("pool", ["checkout"]),
        "DRY limit": ("pool", ["dry", "limit"]),
        "get_user_by_id": ("code", ["get_user_by_id"]),
        "api/users.py": ("code", ["api/users.py"]),
        "parsehttpheader": ("code", ["parseHTTPHeader"]),
        "cafe FERMÉ": ("accents", ["café", "fermé"]),
        "größe": ("accents", ["Größe"]),
        "プール": ("japanese", ["プール"]),
        "DBサーバー": ("japanese", ["DBサーバー"]),
        "迁移": ("chinese", ["迁移"]),
        "引": ("chinese", ["引"]),
        "캐시": ("korean", ["캐시"]),
        "NOT NULL AND (NEAR": ("syntax", ["NOT", "NULL", "AND", "NEAR"]),
    }
    for words, expected in cases.items():
        results = find(words)
        found = [
            (h.entry.session.session_id, [h.snippet[a:b] for a, b in h.highlights])
            for h in results.hits
        ]
        assert (found, results.exact) == ([expected], True), words


def test_question_in_plain_words_finds_its_best_match(find):
    for question, expected in {
        "why were the connections running dry?": "pool",
        "为什么数据库迁移会出错": "chinese",
    }.items():
        results = find(question)
        assert (results.hits[0].entry.session.session_id, results.exact) == (expected, False)
    assert find("absent").hits == find('"dry pool"').hits == find("移迁").hits == []


def test_punctuation_is_never_a_syntax_error(find):
    rng = random.Random(0)
    pieces = [*"\"'*^:()-+{}[],.\\/%_ \0\u0301“ー・\udcff", "pool", " OR ", "NEAR", "池", "text:"]
    for _ in range(500):
        words = "".join(rng.choices(pieces, k=rng.randint(0, 8)))
        for hit in find(words).hits:
            assert hit.highlights, words


def test_long_message_gives_a_snippet_around_the_match_and_its_position(home):
    transcript = ClaudeTranscript(home)
    for number in range(150):
        transcript.turn("filler " * 100 + f"word{number} " + "filler " * 100, "ok")
    transcript.append({"type": "custom-title", "customTitle": "Quarterly audit"})

    (hit,) = home.json("search", "word140")["hits"]
    assert (hit["position"], hit["role"]) == (280, "user")
    assert " word140 " in hit["snippet"]
    assert len(hit["snippet"]) < 200
    assert [hit["role"] for hit in home.json("search", "audit")["hits"]] == ["title"]
    with Library.open() as library:
        entry = library.find(transcript.id)
        assert (
            library.catalog.text.messages(entry.folder, 95, 120)
            == [*library.messages(entry)][95:215]
        )


@pytest.mark.slow
def test_very_common_words_rank_the_last_archived_unless_all_are_asked_for(home):
    ClaudeTranscript(home, "best").turn("common common common", "rarity")
    home.cly("document")
    crowd = ClaudeTranscript(home, "crowd")
    for number in range(5000):
        crowd.turn(f"a common question, number {number}", "a common answer of some length")

    quick = home.cly("search", "common", "--limit", "1").out.splitlines()
    assert ("--all ranks all" in quick[0], quick[1].split()[0]) == (True, "crowd")
    assert home.cly("search", "common", "--all").out.startswith("best")
    assert home.json("search", "common")["hits"][0]["session_id"] == "best"
    # No message has both words, and the nearest are always ranked whole.
    assert home.cly("search", "common rarity").out.splitlines()[1].startswith("best")
