"""Rules for credentials that have a recognisable shape."""

import re

from cly.ingest.redaction.rule import Match, Rule
from cly.ingest.redaction.values import is_plainly_random, looks_random

# What may stand right before a token although it ends in a letter or digit.
_SEPARATOR = re.compile(rb"(?:\\[nrtbf]|\\u[0-9a-fA-F]{4}|%[0-9A-F]{2}|\[[0-9;]*[mK])\Z")
_BASE64_ALPHABETS = (re.compile(rb"[A-Za-z0-9+/]*"), re.compile(rb"[A-Za-z0-9_-]*"))
_PAYLOAD_CONTEXT = 80


def inside_payload(text: bytes, start: int, end: int) -> bool:
    """Whether the match is a chance one, within base64 such as an image or a signature."""
    end = start + len(text[start:end].rstrip(b"="))
    before = text[max(0, start - _PAYLOAD_CONTEXT) : start][::-1]
    after = text[end : end + _PAYLOAD_CONTEXT]
    for alphabet in _BASE64_ALPHABETS:
        if alphabet.fullmatch(text, start, end):
            around = b"".join(run[0] for side in (before, after) if (run := alphabet.match(side)))
            is_words = around.islower() or sum(map(around.count, b"/-_")) > len(around) // 8
            if len(around) >= _PAYLOAD_CONTEXT and not is_words:
                return True
    return False


def _starts_word(text: bytes, start: int, joiners: bytes = b"") -> bool:
    before = text[max(0, start - 24) : start]
    is_joined = before[-1:].isalnum() or (before and before[-1] in joiners)
    return not is_joined or bool(_SEPARATOR.search(before))


def _token(text: bytes, match: Match) -> tuple[int, int] | None:
    start, end = match.span()
    return (
        (start, end) if _starts_word(text, start) and not inside_payload(text, start, end) else None
    )


def _unmistakable(text: bytes, match: Match) -> tuple[int, int] | None:
    return None if inside_payload(text, *match.span()) else match.span()


def _whole_word(text: bytes, match: Match) -> tuple[int, int] | None:
    end = match.span()[1]
    return None if text[end : end + 1].isalnum() else _token(text, match)


def _standing_alone(text: bytes, match: Match) -> tuple[int, int] | None:
    start = match.span()[0]
    follows_diff_sign = text[max(0, start - 2) : start] in (b"-", b"\n-")
    return _token(text, match) if follows_diff_sign or _starts_word(text, start, b"-_") else None


def _random_word(text: bytes, match: Match) -> tuple[int, int] | None:
    """For a prefix as common as `sk-`, which also starts CSS classes and ends `task-`."""
    is_random = any(
        len(part) >= 16 and not (part.isalpha() and part.islower())
        for part in re.split(rb"[-_]", match.group())
    )
    return _standing_alone(text, match) if is_random else None


def _prefixed(text: bytes, match: Match) -> tuple[int, int] | None:
    """A name such as `xai-sdk-for-python` starts alike."""
    rest = match.group(1)
    is_random = is_plainly_random(rest) or (not rest.islower() and looks_random(rest, 0))
    return _standing_alone(text, match) if is_random else None


_A = "[A-Za-z0-9]"
_U = "[A-Za-z0-9_-]"
# Of providers that have no kind of their own.
_PREFIXES = (
    "gsk_", "xai-", "pplx-", "nvapi-", "tvly-", "pcsk_", "lsv2_", "bedrock-api-key-",
    "do[opr]_v1_", r"dp\.(?:pt|st|sa)\.", "fm2_", "HRKU-", "nfp_", "sbp_", "sb_secret_",
    "pscale_", "pul-", r"hv[sb]\.", "tskey-", "dckr_pat_", "rubygems_", "ops_eyJ", "glsa_", "glc_",
    "sntry[su]_", "lin_api_", "ntn_", "figd_", "PMAK-", "ATATT3", "shp(?:at|ca|pa|ss)_", "xkeysib-",
)  # fmt: skip
_SHAPES = (
    (rf"SG\.{_U}{{12}}", rf"{_U}{{10}}\.{_U}{{43}}"),  # SendGrid
    ("dapi[0-9a-f]{4}", "[0-9a-f]{28}"),  # Databricks
    ("ABSK", "[A-Za-z0-9+/]{100,}=*"),  # Amazon Bedrock
    ("sha256~", _U + "{43}"),  # OpenShift
    (r"discord(?:app)?\.com/api/webhooks/", rf"\d+/{_U}{{60,}}"),
)

_KNOWN = tuple(
    Rule(kind, prefix + rest, (prefix,), locate)
    for kind, prefix, rest, locate in (
        ("aws-access-key", "(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{4}", "[A-Z0-9]{12}", _whole_word),
        ("github-token", "gh[pousr]_", _A + "{20,}", _unmistakable),
        ("github-token", "github_pat_", r"\w{22,}", _unmistakable),
        (
            "gitlab-token",
            "gl(?:pat|dt|rt|ptt|cbt|oas|ft|ffct|imt|soat|agent)-",
            _U + r"{20,}(?:(?:\.\w{2})?\.[0-9a-z]{9})?",
            _token,
        ),
        ("slack-token", "(?:xox[abceoprs]|xapp)-", "[A-Za-z0-9-]{10,}", _token),
        ("slack-token", "xoxd-", "[A-Za-z0-9%+/]{40,}", _token),
        (
            "slack-webhook",
            r"hooks\.slack\.com/",
            "(?:services|workflows|triggers)/[A-Za-z0-9/]{24,}",
            _token,
        ),
        ("stripe-key", "[sr]k_(?:live|test|prod)_", _A + "{10,}", _token),
        ("stripe-key", "whsec_", "[A-Za-z0-9+/]{24,}", _token),
        ("anthropic-key", "sk-ant-", _U + "{20,}", _unmistakable),
        ("openai-key", "sk-(?:proj|svcacct|admin)-", _U + "{20,}", _token),
        ("openai-key", "sk-" + _U + "{12}", _U + "{8,}", _random_word),
        ("google-key", "AIza", _U + "{30,}", _token),
        ("google-key", "GOCSPX-", _U + "{20,}", _token),
        ("google-key", r"ya29\.", r"(?:c\.)?" + _U + "{20,}", _token),
        ("google-key", "1//0", _U + "{60,}", _token),
        ("npm-token", "npm_" + _A + "{20}", _A + "{10,}", _token),
        ("pypi-token", "pypi-Ag", _U + "{30,}", _token),
        ("huggingface-token", "hf_" + _A + "{20}", _A + "{10,}", _token),
        ("age-key", "AGE-SECRET-KEY-1", "[A-Z0-9]{50,}", _unmistakable),
        ("jwt", "eyJ" + _U + r"{8,}\.", rf"{_U}{{2,}}\.{_U}*", _token),
    )
)
TOKEN_RULES = (
    *_KNOWN,
    Rule("api-token", rf"(?:{'|'.join(_PREFIXES)})([\w+/=.-]{{23,}}[\w=])", _PREFIXES, _prefixed),
    Rule("api-token", "|".join(map("".join, _SHAPES)), tuple(s for s, _ in _SHAPES), _token),
)
