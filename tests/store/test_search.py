import random

import pytest

from cly.ingest.capture import capture
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.search import search
from tests.rig.devices import Device
from tests.rig.transcripts import ClaudeTranscript

TEXTS = {
    "pool": "The connection pool runs dry at checkout, so we raised its limit.",
    "swim": "A pool party needs no connection.",
    "code": "Call get_user_by_id() in src/api/users.py, or parseHTTPHeader.",
    "accents": "Le cafe\u0301 est fermé; die Größe stimmt.",
    "japanese": "接続プールが枯渇しました。DBサーバーを見て。",
    "chinese": "数据库迁移失败了，请检查索引。",
    "korean": "캐시를 비워 주세요.",
    "marks": "Łódź, ёлка, Αθήνας και Ørsted, שָׁלוֹם.",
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
        "lodz елка ΑΘΗΝΑΣ orsted": ("marks", ["Łódź", "ёлка", "Αθήνας", "Ørsted"]),
        "שלום": ("marks", ["שָׁלוֹם"]),
        "raising limits": ("pool", ["raised", "limit"]),
        "why are the pool's parties?": ("swim", ["pool", "party"]),
        "NOT NULL AND (NEAR": ("syntax", ["NOT", "NULL", "AND", "NEAR"]),
    }
    for words, expected in cases.items():
        results = find(words)
        found = [
            (h.entry.session.session_id, [h.snippet[a:b] for a, b in h.highlights])
            for h in results.hits
            if h.exact
        ]
        assert (found, results.exact) == ([expected], True), words


def test_question_in_plain_words_finds_its_best_match(find):
    for question, expected in {
        "why were the connections running dry so often?": "pool",
        "为什么数据库迁移会出错": "chinese",
    }.items():
        results = find(question)
        assert (results.hits[0].entry.session.session_id, results.exact) == (expected, False)
    assert find("absent").hits == find('"dry pool"').hits == find("移迁").hits == []


def ranked(home, words, *options):
    hits = home.do("search", words, *options)["hits"]
    return [(hit["session_id"], hit["exact"]) for hit in hits]


@pytest.fixture
def device(tmp_path):
    return Device(tmp_path / "device")


def test_quotes_and_identifiers_take_no_other_ending(find):
    assert find('"pools"').hits == find("get_users_by_id").hits == []
    assert find("parseHTTPHeaders").hits == []
    assert [hit.entry.session.session_id for hit in find('"party" checkout').hits] == ["swim"]


def test_nearest_follow_the_exact_and_keep_their_room(device):
    for number in range(12):
        ClaudeTranscript(device, f"both{number}").turn("Hi", "retry budget " + "and so on " * 50)
    ClaudeTranscript(device, "apart").turn("About the retry", "Its budget is spent.")

    found = ranked(device, "retry budget", "--limit", 6)

    assert [exact for _, exact in found] == [True] * 4 + [False] * 2
    assert found[4] == ("apart", False)


def test_whole_conversation_title_and_word_order_each_count(device):
    ClaudeTranscript(device, "about").turn("Hi", "redis cache").turn("More redis?", "More cache.")
    ClaudeTranscript(device, "aside").turn("Hi", "redis cache").turn("More bread?", "More toast.")
    titled = ClaudeTranscript(device, "titled").turn("Hi", "kafka lag")
    titled.append({"type": "custom-title", "customTitle": "Kafka"})
    ClaudeTranscript(device, "untitled").turn("Hi", "kafka lag")
    ClaudeTranscript(device, "verbatim").turn("Hi", "a while loop")
    ClaudeTranscript(device, "wrong").turn("Hi", "loop a while")

    assert ranked(device, "redis cache")[0][0] == "about"
    assert ranked(device, "kafka lag")[0][0] == "titled"
    assert ranked(device, "while loop")[0][0] == "verbatim"


def test_subagent_is_searched_as_it_grows_and_goes_with_its_session(device):
    parent = ClaudeTranscript(device, "parent").turn("Delegate", "Done.")
    child = ClaudeTranscript(device, "parent")
    child.path = parent.path.with_suffix("") / "subagents/agent-a1.jsonl"
    child.user("Look around", isSidechain=True).assistant("A walrus.", isSidechain=True)

    (hit,) = device.do("search", "walrus")["hits"]
    assert (hit["session_id"], hit["position"]) == ("parent", 1)
    assert hit["subagent"] == "subagents/agent-a1.jsonl"
    assert ranked(device, "walrus", "--agent", "codex") == []
    child.assistant("A narwhal.", isSidechain=True)
    assert ranked(device, "narwhal") == ranked(device, "walrus") == [("parent", True)]
    device.do("verify")
    device.do("erase", "parent", "--yes")
    assert ranked(device, "walrus") == []


def test_tools_answer_a_question_and_are_suggested(home):
    ClaudeTranscript(home, "built").turn("Build it", "Failed.").tool("linker: undefined symbols")

    assert "--tools" in home.cly("search", "linker").out
    (hit,) = home.json("search", "--tools", "why did the linker miss a symbol?")["hits"]
    assert (hit["role"], hit["exact"], len(hit["highlights"])) == ("tool", False, 2)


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
def test_bounded_search_finds_every_exact_hit_or_says_that_it_did_not(home):
    rng, words = random.Random(0), ["ant", "bee", "cow", "dog", "elk"]

    def text():
        return " ".join(rng.choices(words, [16, 8, 4, 2, 1], k=3))

    for number in range(30):
        chat = ClaudeTranscript(home, f"s{number}").turn(text(), text()).turn(text(), text())
        chat.append({"type": "custom-title", "customTitle": text()})

    def exact(results):
        return {(hit.entry.folder, hit.role, hit.position) for hit in results.hits if hit.exact}

    outcomes = set()
    with Library.open() as library:
        capture(library)
        for _ in range(60):
            spellings = (rng.choice(["{}", '"{}"', "{}*"]) for _ in words)
            query = " ".join(map(str.format, spellings, rng.sample(words, rng.randint(1, 3))))
            which, among = Filter(without=rng.choice([None, "s3"])), rng.choice([3, 15, 60])
            whole = search(library.catalog, query, which, 500)
            bounded = search(library.catalog, query, which, 500, among)
            assert bounded.matched == min(whole.matched, among), query
            assert exact(bounded) == exact(whole) or not bounded.ranked_all, query
            outcomes.add(bounded.ranked_all)
    assert outcomes == {True, False}


@pytest.mark.parametrize("few_pages", [0, 200])
def test_common_word_counts_beside_a_rare_one_however_old(home, monkeypatch, few_pages):
    monkeypatch.setattr("cly.store.ranking.matches._FEW_PAGES", few_pages)
    ClaudeTranscript(home, "both").turn("Hi", "walrus river")
    ClaudeTranscript(home, "one").turn("Hi", "walrus stone")
    with Library.open() as library:
        capture(library)
        for number in range(12):
            ClaudeTranscript(home, f"crowd{number}").turn("Hi", f"river {number}")
            ClaudeTranscript(home, f"other{number}").turn("Hi", f"other {number}")
        capture(library)
        hits = search(library.catalog, "walrus river absent", Filter(), 20, among=5).hits
    assert [hit.entry.session.session_id for hit in hits[:2]] == ["both", "one"]
    assert hits[0].score > hits[1].score


@pytest.mark.slow
def test_very_common_words_rank_the_last_archived_unless_all_are_asked_for(home):
    ClaudeTranscript(home, "best").turn("common common common", "rarity")
    home.cly("document")
    crowd = ClaudeTranscript(home, "crowd").turn("Hello", "Hello")
    for number in range(5000):
        crowd.turn(f"a common question, number {number}", "a common answer of some length")

    quick = home.cly("search", "common").out
    assert "--all ranks all" in quick
    assert "user: common common" not in quick
    assert "user: common common" in home.cly("search", "common", "--all").out
    assert "common common common" in [h["snippet"] for h in home.json("search", "common")["hits"]]
    # No message has both words, and the rarer is ranked whole.
    assert home.cly("search", "common rarity").out.splitlines()[1].startswith("best")
