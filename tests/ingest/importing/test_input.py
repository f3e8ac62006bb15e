import io
import json
import random
import zipfile

import pytest

from cly.ingest.importing import json_stream
from cly.ingest.importing.files import import_files
from tests.ingest.importing.conftest import conversation, said, statuses
from tests.ingest.importing.test_exports import CHATGPT, CLAUDE_AI
from tests.ingest.redaction.secrets import GITHUB
from tests.rig.fuzz import rounds

TEXT = json.dumps(conversation(), indent=2, ensure_ascii=False)
LINE = json.dumps(conversation())
DATES = ["2026-10-07 10:30", "2026-10-07T12:30+02:00", "Wed, 07 Oct 2026 10:30:00 GMT"]
DATES += ["October 7, 2026 10:30 AM", "2026/10/07 10:30", 1791369000, 1791369000000]


@pytest.mark.parametrize(
    "data",
    [
        *(TEXT.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace('"user"', '"User"').replace('"assistant"', '" ASSISTANT"').encode(),
        f"\n[{TEXT}]\n\n".encode(),
        f"{LINE}\r\n\r\n".encode(),
        *(json.dumps(conversation(started=date)).encode() for date in DATES),
    ],
    ids=range(16),
)
def test_a_file_as_people_save_it_gives_the_clean_result(take, library, data):
    assert statuses(take(data)) == ["new"]
    session = library.find("native-123").session
    assert (session.started, session.title) == ("2026-10-07T10:30:00.000Z", "Project session")
    assert said(library, "native") == [
        (m["role"], m["content"]) for m in conversation()["messages"]
    ]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (conversation(messages=[{"role": "tool", "content": "x"}]), "has the role 'tool'"),
        (conversation(messages=[{"role": "user", "content": ["x"]}]), "must be a string"),
        (conversation(messages=None), "`messages` must be a list"),
        (conversation(session_id="../../x"), "looks like a path"),
        (conversation(session_id="a\\b"), "looks like a path"),
        (conversation(session_id=".."), "looks like a path"),
        (conversation(session_id="NUL"), "reserved name"),
        (conversation(session_id=None), "`session_id` is missing"),
        (conversation(session_id=GITHUB), "holds a secret"),
        (conversation(session_id=f"/{GITHUB}"), "[REDACTED:github-token]"),
        (conversation(agent="Claude"), "not a lowercase slug"),
        (conversation(agent="a/b"), "not a lowercase slug"),
        (conversation(agent="com1"), "reserved name"),
        (conversation(started="01/02/2026"), "more than one date"),
        (conversation(started="soon"), "not a date"),
        ({"name": "package"}, "not a conversation"),
        (b" \n", "empty"),
        (b"[" + b"9" * 5000, "too many digits"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"[" * 100_000, "200 levels"),
        (b'{"a":' * 201 + b"1" + b"}" * 201, "200 levels"),
    ],
    ids=range(21),
)
def test_a_refusal_names_the_file_and_the_cause_and_writes_nothing(home, take, value, cause):
    [problem] = take(value).problems
    assert str(problem).startswith(str(home / "export.json"))
    assert cause in problem.error
    assert not home.library.exists()


def test_a_bad_line_costs_only_itself(take):
    lines = [json.dumps(conversation(session_id=n)) for n in range(5)]
    lines[1], lines[3] = lines[1][:40], lines[3][:-1]
    report = take("\n".join(lines).encode())
    assert [each.session_id for each in report.sessions] == ["0", "2", "4"]
    assert [problem.line for problem in report.problems] == [2, 4]


def test_a_list_that_was_cut_short_gives_its_whole_conversations(take):
    report = take(f"[{TEXT},\n{TEXT[:60]}".encode())
    assert (report.imported, len(report.problems)) == (1, 1)


def test_a_lone_surrogate_is_replaced(take, library):
    take(conversation("cut \ud83d"))
    assert said(library, "native") == [("user", "cut \ufffd")]


def test_sizes_are_refused_before_anything_is_read(home, library, take, monkeypatch):
    with home.write("huge.json", b"[").open("ab") as file:
        file.truncate(json_stream.LARGEST_DOCUMENT + 1)
    with zipfile.ZipFile(home / "bomb.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", b" " * 51_000_000)
    report = import_files(library, [str(home / "huge.json"), str(home / "bomb.zip")])
    assert [problem.code for problem in report.problems] == ["import-too-large"] * 2

    monkeypatch.setattr(json_stream, "LARGEST_VALUE", 1000)
    assert [each.code for each in take(conversation("x" * 2000)).problems] == ["import-too-large"]


@pytest.mark.parametrize("block", [1, 2, 7, 64])
def test_block_boundaries_change_nothing(monkeypatch, block):
    monkeypatch.setattr(json_stream, "_BLOCK", block)
    values = [conversation("é😀\\" * n, n=[True, None, -1.5e10]) for n in range(6)]
    for text in (json.dumps(values, indent=1), "\n".join(map(json.dumps, values))):
        for encoding in ("utf-8", "utf-16"):
            read = json_stream.values(io.BytesIO(text.encode(encoding)))
            assert [value for _, value in read] == values


def mutated(rng, value):
    if rng.random() < 0.04:
        return rng.choice([None, True, -1, 1e300, float("nan"), "", "\ud800", "root", [], {}, [[]]])
    if isinstance(value, dict):
        return {key: mutated(rng, each) for key, each in value.items() if rng.random() > 0.02}
    return [mutated(rng, each) for each in value] if isinstance(value, list) else value


@pytest.mark.parametrize("seed", range(rounds(2)))
def test_damaged_input_is_imported_or_reported(take, seed):
    rng = random.Random(seed)
    values = [mutated(rng, rng.choice([conversation(), CHATGPT, CLAUDE_AI])) for _ in range(60)]
    report = take(values)
    assert len(report.sessions) + len(report.problems) == len(values)

    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("conversations.json", TEXT)
    for _ in range(60):
        data = bytearray(rng.choice([packed.getvalue(), TEXT.encode(), TEXT.encode("utf-16")]))
        for _ in range(3):
            data[rng.randrange(len(data))] = rng.randrange(256)
        report = take(bytes(data), dry_run=True)
        assert report.sessions or report.problems
