"""Editing settings as text: nothing but cly's hooks changes, and the edit can be undone."""

import json
import random

import pytest

from cly.restore.hooks import jsonc
from cly.restore.hooks.settings_text import EVENTS, installed, setting, with_hooks, without_hooks
from tests.rig.fuzz import rounds

ROUNDS = rounds(200)
COMMAND = "/opt/bin/cly hook claude"
OURS = {"hooks": [{"type": "command", "command": COMMAND}]}
THEIRS = {"matcher": "startup", "hooks": [{"type": "command", "command": "echo // é }"}]}
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def random_value(rng, depth=0):
    if depth > 2 or rng.random() < 0.5:
        return rng.choice([None, True, 12, -1.5e3, "", 'a"b\\', "/* x */", "http://é"])
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    return items if rng.random() < 0.5 else {f"k{n}": item for n, item in enumerate(items)}


def random_settings(rng):
    members = [(f"key{number}", random_value(rng)) for number in range(rng.randrange(4))]
    if rng.random() < 0.7:
        events = rng.sample([*EVENTS, "Stop"], rng.randrange(4))
        members.append(("hooks", {event: [THEIRS] * rng.randrange(3) for event in events}))
    rng.shuffle(members)
    return dict(members)


def untidily(value, rng):
    def gap():
        return rng.choice(["", "", " ", "\n", "\n\t", "\n  ", " // note, }\n", "/* note ] */"])

    if isinstance(value, dict):
        items = [f"{json.dumps(k)}{gap()}:{gap()}{untidily(v, rng)}" for k, v in value.items()]
    elif isinstance(value, list):
        items = [untidily(item, rng) for item in value]
    else:
        return json.dumps(value, ensure_ascii=False)
    inside = ",".join(gap() + item + gap() for item in items)
    inside += ("," if items and rng.random() < 0.2 else "") + gap()
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


def plus_hooks(settings):
    hooks = settings.get("hooks", {})
    return settings | {"hooks": hooks | {e: [*hooks.get(e, []), OURS] for e in EVENTS}}


def is_subsequence(small, large):
    rest = iter(large)
    return all(letter in rest for letter in small)


def test_any_layout_gains_only_the_hooks_and_comes_back_byte_for_byte():
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        settings, encoding = random_settings(rng), rng.choice(ENCODINGS)
        text = untidily(settings, rng).replace("\n", rng.choice(["\n", "\r\n", "\r"]))
        original = text.encode(encoding)
        edited = with_hooks(original, COMMAND)
        edited_text = edited.decode(encoding)
        assert jsonc.parse(edited_text).value() == plus_hooks(settings), seed
        assert is_subsequence(text, edited_text), seed
        assert with_hooks(edited, COMMAND) == edited, seed
        assert without_hooks(edited, original) == original, seed


def test_what_changed_after_installing_survives_the_removal():
    for seed in range(ROUNDS):
        rng = random.Random(seed)
        settings = random_settings(rng)
        later = plus_hooks(settings) | {"theme": "dark"}
        for groups in later["hooks"].values():
            rng.shuffle(groups)
        text = untidily(later, rng)
        removed = without_hooks(text.encode(), json.dumps(settings).encode()).decode()
        assert jsonc.parse(removed).value() == settings | {"theme": "dark"}, seed
        assert is_subsequence(removed, text), seed


@pytest.mark.slow
def test_damaged_settings_are_refused_or_read_as_the_json_module_reads_them():
    refused = 0
    for seed in range(ROUNDS * 5):
        rng = random.Random(seed)
        data = bytearray(json.dumps(random_settings(rng), indent=1).encode())
        for _ in range(rng.randrange(1, 3)):
            at = rng.randrange(len(data) + 1)
            data[at : at + rng.randrange(3)] = rng.choices(b'{}[]",:/*\\0e- \n\0\xff', k=seed % 3)
        try:
            expected = json.loads(data.decode())
        except ValueError:
            expected = None
        if expected is not None:
            assert jsonc.parse(data.decode()).value() == expected, seed
        try:
            edited = with_hooks(bytes(data), COMMAND)
        except jsonc.Malformed:
            refused += 1
            continue
        assert installed(edited) == dict.fromkeys(EVENTS, COMMAND), seed
        assert without_hooks(edited, bytes(data)) == data, seed
    assert refused


@pytest.mark.parametrize("indent", [2, 4, "\t", None])
@pytest.mark.parametrize("settings", [{"a": 1}, {"hooks": {"SessionEnd": [THEIRS]}, "z": []}])
def test_a_tidy_file_stays_tidy_and_needs_no_backup_to_come_back(settings, indent):
    def saved(value):
        return (json.dumps(value, indent=indent) + "\n").replace("\n", "\r\n").encode()

    edited = with_hooks(saved(settings), COMMAND)
    assert edited == saved(plus_hooks(settings))
    assert without_hooks(edited) == saved(settings)


@pytest.mark.parametrize("blank", [b"", b"\n", b"\xef\xbb\xbf", b"// mine"])
def test_a_blank_file_is_empty_settings(blank):
    edited = with_hooks(blank, COMMAND)
    assert setting(edited) == plus_hooks({})
    assert without_hooks(edited, blank) == blank


@pytest.mark.parametrize("old", ["cly", "'/my apps/it'\"'\"'s/cly'", '"C:/My Apps/cly.exe"'])
def test_a_moved_cly_updates_its_hooks_in_place(old):
    edited = with_hooks(with_hooks(b"{}", f"{old} hook claude"), COMMAND)
    assert edited == with_hooks(b"{}", COMMAND)


@pytest.mark.parametrize(
    "command", ["notify; cly hook claude", "/bin/uncly hook claude", "cly hook claude | tee x"]
)
def test_a_command_that_only_mentions_cly_is_someone_elses(command):
    theirs = with_hooks(b"{}", command)
    assert installed(theirs) == {}
    assert without_hooks(theirs) == theirs


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{\r\n "a": 1\r\n "b": 2}', "line 3, column 2: expected a comma"),
        ('{"a": "C:\\dir"}', "line 1, column 7: this string"),
        ("{'a': 1}", "line 1, column 2: expected a key"),
        ('{"hooks": []}', 'line 1, column 11: "hooks" must be an object'),
        ('{"hooks": {"SessionEnd": {}}}', '"SessionEnd" must be a list'),
        ("[]", "must be an object"),
        ("{} {}", "line 1, column 4"),
        ('{"a":' + "[" * 5000, "nested too deeply"),
    ],
)
def test_malformed_settings_are_refused_with_the_place(text, place):
    with pytest.raises(jsonc.Malformed, match=place):
        with_hooks(text.encode(), COMMAND)
