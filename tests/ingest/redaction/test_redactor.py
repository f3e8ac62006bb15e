import json
import pickle
import random
import re

import pytest

from cly.ingest.redaction import Redactor, finder, scanner
from cly.store.errors import ClyError
from tests.ingest.redaction.secrets import GITHUB, IN_CONTEXT, ORDINARY, PEM
from tests.rig.fuzz import rounds

MARKER = b"[REDACTED:github-token]"
TOKEN = GITHUB.encode()
PIECES = [context.replace("{}", secret) for _, context, secret in IN_CONTEXT] + ORDINARY
GLUE = ["", " ", "\n", "\t", '"', "'", "\\", "\\n", "\x1b[0m", "\ud800", "😀", "=", ":", "password"]


def random_text(rng):
    pieces = [rng.choice(rng.choice([PIECES, GLUE])) for _ in range(rng.randint(1, 5))]
    return "".join(p[: rng.randint(0, len(p))] if rng.random() < 0.2 else p for p in pieces)


def random_line(rng):
    text = random_text(rng)
    for _ in range(rng.randint(0, 2)):
        text = json.dumps({rng.choice(["cmd", "password"]): text})
    record = {"n": 1, rng.choice(["text", "secret", "API_KEY"]): text, "l": [random_text(rng)]}
    return json.dumps(record, ensure_ascii=rng.random() < 0.5).encode(errors="replace")


def damaged(rng, line):
    cut = rng.randrange(len(line))
    return (
        line[:cut]
        + rng.choice([b"", b"\xff", b"\0\0", b'"', line])
        + line[cut:][: rng.randrange(99)]
    )


@pytest.mark.parametrize("seed", range(rounds(3)))
@pytest.mark.parametrize("patterns", [(), (r"\d{3}[a-f]", "sword[a-z]+")], ids=["built-in", "own"])
def test_result_is_valid_stable_and_the_same_however_it_is_scanned(seed, patterns, monkeypatch):
    rng, redactor = random.Random(seed), Redactor(patterns)
    valid = [random_line(rng) for _ in range(60)]
    lines = valid + [damaged(rng, line) for line in valid[:20]]
    chunk = b"\n".join(lines)

    monkeypatch.setattr(scanner, "HYPERSCAN_AFTER_BYTES", 1 << 60)
    one_by_one = [redactor.json(line, {}) for line in lines]
    monkeypatch.setattr(scanner, "HYPERSCAN_AFTER_BYTES", 0)
    clean = redactor.json(chunk, {})

    assert clean != chunk
    assert clean.split(b"\n") == one_by_one
    assert redactor.json(clean, {}) is clean
    for before, after in zip(valid, one_by_one, strict=False):
        assert json.loads(after).keys() == json.loads(before).keys()
    # With the triggers switched off, every rule runs on every string of every line.
    every_rule = range(len(finder.BUILT_IN_RULES) + len(patterns))
    monkeypatch.setattr(scanner.Scanner, "triggered", lambda *_: every_rule)
    monkeypatch.setattr(scanner.Scanner, "patterns", lambda *_: [re.compile(b"(?s).+")])
    monkeypatch.setattr(scanner.Scanner, "lines", lambda _, line: iter([(0, len(line))]))
    assert [redactor.json(line, {}) for line in lines] == one_by_one


@pytest.mark.parametrize("seed", range(rounds(2)))
def test_plain_text_is_stable_and_triggers_miss_nothing(seed):
    rng, redactor = random.Random(seed), Redactor()
    for _ in range(100):
        clean = redactor.text(random_text(rng))
        assert redactor.text(clean) is clean
        data = clean.encode(errors="surrogatepass")
        found = [span for rule in finder.BUILT_IN_RULES for span in rule.find(data)]
        assert all(b"REDACTED" in data[max(0, s.start - 2) : s.end] for s in found), clean


def test_every_other_byte_stays_as_it_was():
    chunk = b'\xef\xbb\xbf{ "a" : 1.50e0,"b":"\\u00e9\xff\\ud800\\/ %s\\"" }\r\n\0\0\n{"torn":"%s'
    assert Redactor().json(chunk % (TOKEN, TOKEN), {}) == chunk % (MARKER, MARKER)


def test_a_record_after_a_torn_one_is_redacted_and_still_whole():
    whole = json.dumps({"text": f"a\n{PEM}\nDB_PASSWORD=hunter22\nb"}).encode()
    clean = Redactor().json(b'{"text":"cut' + whole, {})
    expected = "a\n[REDACTED:private-key]\nDB_PASSWORD=[REDACTED:assignment]\nb"
    assert json.loads(clean.removeprefix(b'{"text":"cut')) == {"text": expected}


def test_secrets_across_the_windows_of_a_long_line(monkeypatch):
    monkeypatch.setattr(finder, "_WINDOW", 1000)
    monkeypatch.setattr(finder, "_MARGIN", 600)
    text = "".join("x\\\n" * n + f" {GITHUB}\n{PEM}\n" for n in range(60))
    expected = text.replace(GITHUB, MARKER.decode()).replace(PEM, "[REDACTED:private-key]")
    counts = {}
    assert json.loads(Redactor().json(json.dumps(text).encode(), counts)) == expected
    assert counts == {"github-token": 60, "private-key": 60}


def test_binary_files_keep_their_other_bytes():
    noise = random.Random(2).randbytes(5000) + b"\0"
    assert Redactor().plain(noise, {}) is noise
    assert Redactor().plain(noise + TOKEN + b"\0" + noise, {}) == noise + MARKER + b"\0" + noise


def test_a_failure_has_its_code_and_does_not_quote_the_text(monkeypatch):
    def fail(self, text, *_, **__):
        raise ValueError(text)

    monkeypatch.setattr(finder.Finder, "find", fail)
    with pytest.raises(ClyError) as caught:
        Redactor().text(GITHUB)
    assert caught.value.code == "redaction-failed"
    assert GITHUB not in caught.value.message


def test_it_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(Redactor(["abc"]))).text("abc") == "[REDACTED:custom]"
