"""Random secrets made from gitleaks' rules and templates, which are read from its source tree."""

import json
import re
import string
import tomllib
from re import _parser

# These describe a place in a file or a command, and no token.
_PLACES = ("curl-", "kubernetes-", "nuget-", "freemius-", "sidekiq-sensitive", "private-key")
_AFTER_A_NAME = ":{1,3}="
_PRINTABLE = [chr(code) for code in range(33, 127)]
_CATEGORIES = {"CATEGORY_DIGIT": string.digits, "CATEGORY_SPACE": " "}
_CATEGORIES["CATEGORY_WORD"] = string.ascii_letters + string.digits + "_"
_CASELESS = "\x01"  # stands for `(?i)`, which Go allows anywhere in a pattern
_MOST_REPEATS = 60


def read_rules(source):
    """Return the patterns of bare tokens, and those of values that need a name, by rule."""
    bare, named = {}, {}
    for rule in tomllib.loads((source / "config/gitleaks.toml").read_text("utf-8"))["rules"]:
        if "regex" in rule and not rule["id"].startswith(_PLACES):
            (named if _AFTER_A_NAME in rule["regex"] else bare)[rule["id"]] = rule["regex"]
    del named["hashicorp-tf-password"]  # Its value includes the quotes.
    return bare, named


def read_templates(source):
    """Return the ways to write a secret, and those that gitleaks lists as still to do."""
    text = (source / "cmd/generate/config/utils/generate.go").read_text("utf-8")
    used, wanted = {}, {}
    row = r'(?m)^\s*(// TODO: ?)?"([^"]+)": +(`[^`]+`|"(?:[^"\\]|\\.)+"),'
    for is_wanted, name, literal in re.findall(row, text):
        template = literal[1:-1] if literal[0] == "`" else json.loads(literal)
        (wanted if is_wanted else used)[name] = template
    return used, wanted


def random_match(pattern, rng):
    """Return the longest group of a random match, or the match if that is only a small part."""
    in_python = pattern.replace("[:alnum:]", "A-Za-z0-9").replace(r"\z", "$")
    groups = {}
    whole = _generate(_parser.parse(in_python.replace("(?i)", _CASELESS)), rng, False, groups)
    group = max((text for number, text in groups.items() if number), key=len, default="")
    return group if _AFTER_A_NAME in pattern or len(group) * 2 > len(whole) else whole


def _generate(tree, rng, is_caseless, groups):
    text = ""
    for operation, value in tree:
        match operation.name:
            case "LITERAL" if chr(value) == _CASELESS:
                is_caseless = True
            case "LITERAL":
                text += chr(value)
            case "ANY":
                text += "."
            case "IN":
                text += rng.choice(_letters(value, is_caseless))
            case "BRANCH":
                text += _generate(rng.choice(value[1]), rng, is_caseless, groups)
            case "SUBPATTERN":
                groups[value[0]] = _generate(value[3], rng, is_caseless or value[1], groups)
                text += groups[value[0]]
            case "MAX_REPEAT" | "MIN_REPEAT":
                least, most, inner = value
                times = rng.randint(least, min(most, least + _MOST_REPEATS))
                text += "".join(_generate(inner, rng, is_caseless, groups) for _ in range(times))
    return text


def _letters(members, is_caseless):
    letters = set()
    for operation, value in members:
        match operation.name:
            case "LITERAL":
                letters.add(chr(value))
            case "RANGE":
                letters.update(map(chr, range(value[0], value[1] + 1)))
            case "CATEGORY":
                letters.update(_CATEGORIES.get(value.name, _PRINTABLE))
    if members[0][0].name == "NEGATE":
        return [" "]  # It only ever ends a token.
    if len(letters) > 50:
        letters -= set("\\\r\n")  # They are there for escaped and wrapped text.
    return sorted(letters | {letter.swapcase() for letter in letters if is_caseless})


def is_caught(redactor, text, value):
    """Return whether neither the value nor 20 characters of its second half outlive redaction."""
    line = json.dumps({"output": f"Look:\n{text}\nDone."}).encode()
    clean = json.loads(redactor.json(line, {}))["output"]
    starts = range(len(value) // 2, len(value) - 19)
    return value not in clean and not any(value[at : at + 20] in clean for at in starts)
