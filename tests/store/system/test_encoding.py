import json
import random

import pytest

from cly.store.system.encoding import decode_text, reporting_guesses
from tests.rig.fuzz import rounds

PIECES = ["word ", "\n", "é", "”", "日本語", "\x1b[31m", "│─┼", "Ã©", "🙂", "\x07", "%$#@", "я"]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


def decoded(data):
    guesses = []
    with reporting_guesses(lambda name, guess: guesses.append(guess)):
        return decode_text(data, guess_for="diary.md"), guesses


def test_valid_unicode_is_never_guessed_at_however_noisy():
    rng = random.Random(1)
    for _ in range(rounds(150)):
        text = "# " + "".join(rng.choices(PIECES, k=rng.choice([0, 1, 3, 40, 2000])))
        data = text.replace("\n", "\r\n").encode(rng.choice(UNICODE))
        assert decoded(data) == (text, [])
        assert decode_text(data) == text


@pytest.mark.parametrize("text", ["é", "a “café” for 3 €", "x" * 20000 + " données"], ids=len)
def test_windows_1252_is_read_and_reported(text):
    result, [guess] = decoded(text.encode("cp1252"))
    assert result == text
    assert "Windows-1252" in guess


def test_any_bytes_give_text():
    rng = random.Random(2)
    for _ in range(rounds(150)):
        start = rng.choice([b"", b"\xff\xfe", b"\xef\xbb\xbf", b"\0\0\0\0", b"a\0", b"+/v8"])
        text, _ = decoded(start + rng.randbytes(rng.randrange(20)))
        assert text.encode().decode() == text


def test_a_capture_reports_the_diary_whose_encoding_it_guessed(home):
    path = home.write("diary/monday.md", "Un café à 3 €.\r\n".encode("cp1252"))
    home.write("diary/tuesday.md", "Un thé.\n".encode("utf-16"))
    report = home.json("document", "--agent", "generic-markdown", "--source", str(path.parent))
    guessed = [(each["path"], each["code"]) for each in report["warnings"]]
    assert guessed == [(str(path), "encoding-guessed")]
    assert "Un café à 3 €." in home.cly("search", "café").out


def test_an_import_guesses_only_at_the_conversation_that_needs_it(home):
    def line(name, encoding):
        messages = [{"role": "user", "content": f"{name} café"}]
        session = {"agent": "codex", "session_id": name, "messages": messages}
        return f"{json.dumps(session, ensure_ascii=False)}\n".encode(encoding)

    path = home.write("joined.jsonl", line("one", "utf-8") + line("two", "cp1252"))
    assert "read as Windows-1252" in home.cly("document", "import", str(path)).err
    for name in ("one", "two"):
        assert f"{name} café" in home.cly("show", name).out


def test_a_config_file_that_does_not_decode_is_refused_and_left_alone(home):
    data = '[exclude]\ndirectories = ["~/données"]\n'.encode() + b"# caf\xe9\n"
    path = home.write(".config/cly/config.toml", data)
    for command in (["document"], ["profile", "set", "w", "--kind", "claude"]):
        failure = home.json(*command, status=1)
        assert failure["code"] == "config-invalid"
        assert "line 3 is not valid UTF-8" in failure["error"]
    assert path.read_bytes() == data
