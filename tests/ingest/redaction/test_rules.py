import base64
import importlib
import json
import random
from pathlib import Path

import pytest

from cly.ingest.redaction import Redactor, scanner
from cly.ingest.redaction.finder import BUILT_IN_RULES
from cly.ingest.redaction.rule import compiled
from cly.ingest.redaction.token_table import PREFIXES, SHAPES
from cly.store.errors import ConfigInvalid
from tests.bench.secret_samples import is_caught, random_match
from tests.ingest.redaction.secrets import (
    AWS,
    GITHUB,
    IN_CONTEXT,
    KEY_LINES,
    ORDINARY,
    PEM,
    body,
    fence,
)

NEIGHBOURS = ["{}", "a\n{}\nb", "a\t{}\r\n", 'é "x" {} "y"', "\x1b[31m{}\x1b[0m", "日本 {} 語"]


def nested(text, depth):
    for _ in range(depth):
        text = json.dumps({"n": 1.50, "output": text})
    return text


def through_json(text, redactor=None):
    line = (redactor or Redactor()).json(json.dumps({"text": text}).encode(), {})
    return json.loads(line)["text"]


@pytest.fixture(params=["re2", "hyperscan"])
def engine(request, monkeypatch):
    monkeypatch.setattr(scanner, "HYPERSCAN_AFTER_BYTES", 1 << 60 if request.param == "re2" else 0)


@pytest.mark.parametrize(("kind", "context", "secret"), IN_CONTEXT, ids=range(len(IN_CONTEXT)))
def test_only_the_secret_goes_whatever_escapes_surround_it(engine, kind, context, secret):
    for around in NEIGHBOURS:
        text = around.replace("{}", context.replace("{}", secret))
        expected = text.replace(secret, f"[REDACTED:{kind}]")
        assert Redactor().text(text) == expected
        for depth in (1, 2, 3):
            counts = {}
            clean = Redactor().json(nested(text, depth).encode(), counts)
            assert (clean.decode(), counts) == (nested(expected, depth), {kind: 1})
            assert Redactor().json(clean, counts) is clean


@pytest.mark.slow
def test_every_row_of_the_token_table_finds_its_tokens(engine):
    rng = random.Random(1)
    patterns = [shape.before + shape.mark + shape.rest for shape in SHAPES]
    patterns += [f"(?:{prefix})[A-Za-z0-9]{{40}}" for prefix in PREFIXES.values()]
    for pattern in patterns:
        tokens = [random_match(pattern, rng) for _ in range(5)]
        assert all(is_caught(Redactor(), token, token) for token in tokens), tokens


@pytest.mark.parametrize("between", [",", "\t2026-03-01T10:00:00+00:00\t", "  |  "])
def test_an_aws_secret_beside_its_key_id(between):
    clean = through_json(f"{AWS}{between}{body(40)}\n")
    assert clean == f"[REDACTED:aws-access-key]{between}[REDACTED:assignment]\n"


@pytest.mark.parametrize("text", ORDINARY, ids=range(len(ORDINARY)))
def test_ordinary_text_is_untouched(text):
    assert Redactor().text(text) is text
    for depth in (1, 2):
        line = nested(f"a\n{text}\nb", depth).encode()
        assert Redactor().json(line, {}) is line


@pytest.mark.parametrize(
    "module", ["ftplib", "getpass", "imaplib", "netrc", "secrets", "smtplib", "ssl", "tokenize"]
)
def test_source_code_about_passwords_and_tokens_is_untouched(module):
    source = Path(importlib.import_module(module).__file__).read_text(encoding="utf-8")
    assert through_json(source) == source


def test_a_json_key_names_its_value_as_a_secret():
    env = {"password": 'hu"nter2', "Authorization": f"Basic {body(20)}", "token": "def", "n": 1}
    expected = env | {
        "password": "[REDACTED:assignment]",
        "Authorization": "Basic [REDACTED:bearer-token]",
    }
    for indent in (None, 2):
        clean = Redactor().json(json.dumps(env, indent=indent).encode(), {})
        assert clean.decode() == json.dumps(expected, indent=indent)


def test_each_cookie_of_a_header_in_json_goes_by_itself():
    cookies = 'a="{}"; theme=dark; b={}; c={}'
    line = json.dumps({"Cookie": cookies.format(body(20), GITHUB, body(20)), "n": "d=1"})
    markers = (f"[REDACTED:{kind}]" for kind in ("cookie", "github-token", "cookie"))
    clean = Redactor().json(line.encode(), {})
    assert json.loads(clean) == {"Cookie": cookies.format(*markers), "n": "d=1"}


def test_a_secret_used_as_a_key_goes_too():
    clean = Redactor().json(json.dumps({GITHUB: 1}).encode(), {})
    assert json.loads(clean) == {"[REDACTED:github-token]": 1}


def test_other_encoders_and_grep_colours_hide_nothing():
    line = rb'{"a":"DB_PASSWORD\u003dhunter22","b":"redis:\/\/u:hunter22@h","c":"\u0067%s"}'
    assert json.loads(Redactor().json(line % GITHUB[1:].encode(), {})) == {
        "a": "DB_PASSWORD=[REDACTED:assignment]",
        "b": "redis://u:[REDACTED:url-password]@h",
        "c": "[REDACTED:github-token]",
    }
    for coloured in (
        "DB_\x1b[01;31m\x1b[KPASS\x1b[m\x1b[KWORD=hunter22",
        '\x1b[34;1m"password"\x1b[0m\x1b[1;39m: \x1b[0m\x1b[0;32m"hunter22"\x1b[0m',
    ):
        assert through_json(coloured) == coloured.replace("hunter22", "[REDACTED:assignment]")


@pytest.mark.parametrize(
    "prefix", ["", "{:6}→", "{:6}\t", "keys/id.pem:{}:", "+", "    ", "# ", "> {} | "]
)
@pytest.mark.parametrize("lines", [slice(None), slice(3), slice(-1), slice(2, None)])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_private_keys_with_prefixes_or_missing_ends(prefix, lines, newline):
    shown = [prefix.format(n) + line for n, line in enumerate(PEM.splitlines()[lines], 1)]
    clean = through_json(newline.join(["Before it.", *shown, "After it."]))
    assert not any(line in clean for line in KEY_LINES)
    assert clean.startswith("Before it.")
    assert clean.endswith("After it.")
    assert clean.count("[REDACTED:private-key]") == 1


@pytest.mark.parametrize(
    "text",
    [
        PEM.replace("\n", " "),
        PEM.replace("\n", "\\n"),
        PEM[:130] + "… [output truncated]",
        PEM.replace("\n", "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0F\n\n", 1)[:-30],
        "key = (\n" + "".join(f'    "{line}\\n"\n' for line in PEM.splitlines()) + ")",
        "\n".join([fence("BEGIN", "PGP PRIVATE KEY BLOCK"), "", *KEY_LINES]),
    ],
    ids=range(6),
)
def test_private_keys_in_other_layouts(text):
    for clean in (through_json(text), Redactor().text(text)):
        assert not any(line[:24] in clean for line in KEY_LINES)


def test_a_private_key_in_the_patch_of_an_edit():
    lines = [" context", *(f"+{line}" for line in PEM.splitlines()), " more context"]
    clean = json.loads(Redactor().json(json.dumps({"lines": lines}).encode(), {}))["lines"]
    assert [line.lstrip("+") for line in clean[2:-2]] == ["[REDACTED:private-key]"] * 5
    assert clean[:2] + clean[-2:] == lines[:2] + lines[-2:]


def test_a_chance_match_leaves_images_and_signatures_whole():
    noise = random.Random(1).randbytes(3000)
    standard, url_safe = base64.b64encode(noise).decode(), base64.urlsafe_b64encode(noise).decode()
    payloads = [standard[:at] + f"/{AWS}+" + standard[at:] for at in (0, 10, 2000, 4000)]
    payloads += [url_safe[:at] + f"-sk-{GITHUB}-" + url_safe[at:] for at in (8, 2000, 4000)]
    payloads += [f"{standard[:2000]}+{start}{standard[2000:]}==" for start in ("ABSK", "1//0")]
    payloads += [f"{url_safe[:at]}-gsk_{url_safe[at:]}==" for at in (8, 2000)]
    line = json.dumps(payloads).encode()
    assert Redactor(["[A-Z]{3}[0-9]"]).json(line, {}) is line


def test_a_token_in_a_long_path_is_no_chance_match():
    assert AWS not in through_json("backups/old/" * 10 + AWS + "/keys/2026" * 10)


@pytest.mark.parametrize(
    ("pattern", "secret"),
    [
        (r"ACME-\d{6}", "ACME-123456"),
        (r"(?i)\bacme-\d+", "Acme-1"),
        (r"\d{4} \d{4}", "1234 5678"),
        (r"^pin \"\d+\"$", 'pin "1234"'),
        (r"Größe\s+\d+|never", "Größe\t7"),
        (r"[A-Z]{8}", "ABCDEFGH"),
    ],
)
def test_the_users_own_patterns(home, pattern, secret):
    home.configure(f"[redaction]\npatterns = ['{pattern}']\n")
    redactor = Redactor.configured()
    for depth in (1, 2):
        clean = redactor.json(nested(f"a\n{secret}\nb", depth).encode(), {})
        assert clean.decode() == nested("a\n[REDACTED:custom]\nb", depth)
        assert redactor.json(clean, {}) is clean
    assert redactor.text(secret) == "[REDACTED:custom]"


def test_a_pattern_never_touches_a_json_number():
    clean = Redactor([r"\d{6}"]).json(b'{"n":123456,"s":"123456"}', {})
    assert clean == b'{"n":123456,"s":"[REDACTED:custom]"}'


@pytest.mark.parametrize("patterns", ["['(']", "['a*']", "['(?<=a)b']", "'abc'", "[1]"])
def test_a_bad_pattern_is_refused(home, patterns):
    home.configure(f"[redaction]\npatterns = {patterns}\n")
    with pytest.raises(ConfigInvalid, match="redaction"):
        Redactor.configured()


@pytest.mark.parametrize(
    "context",
    ['api_key: str = Field(max_length=-1, default="{}")', 'token: Annotated[str, Gt(-1)] = "{}"'],
)
def test_any_text_may_stand_in_a_declaration(engine, context):
    secret = "X8ckPPib594dUBwsSykbdAQ7"
    assert through_json(context.format(secret)) == context.format("[REDACTED:assignment]")


def test_a_rule_that_finds_a_secret_has_a_rough_trigger_of_its_own_there():
    """Where Hyperscan is in use, a rule runs only on a text in which it has a rough trigger."""
    texts = [context.replace("{}", secret) for _, context, secret in IN_CONTEXT]
    checked = 0
    for rule in (rule for rule in BUILT_IN_RULES if rule.rough):
        rough = compiled("|".join(rule.rough))
        for text in (text for text in texts if any(rule.find(text.encode()))):
            for depth in range(4):
                assert rough.search(nested(text, depth).encode()), (rule.pattern, text)
            checked += 1
    assert checked > len(texts) / 2
