"""Define rules for the credentials of HTTP: authorization headers, URLs and cookies."""

import binascii
import re

from cly.ingest.redaction.assignments import RAW_QUOTE, RAW_SIGN
from cly.ingest.redaction.randomness import looks_generated
from cly.ingest.redaction.rule import Match, Place, Rule
from cly.ingest.redaction.values import PLACEHOLDER, credential, is_example, looks_random, password

_CREDENTIAL = "[A-Za-z0-9._~+/|:-]"
_SCHEME = "(?:bearer|basic|token|bot|(?:api-?)?key)"
_USER = r"""[^\s/:"'`\\<>?#\[\]]*"""
_HOST_START = r"[\w\[$%{]"
_USER_FLAG = "(?:-[sSLkvif]*[uU] *|--(?:proxy-)?user[ =] *)"
# `USER:PASSWORD` as one word of a shell: either half, or both together, may be in quotes.
_LOGIN = re.compile(
    rb"""(?:"[^\s:"]*"|'[^\s:']*'|[^\s:"'+]*):(?:"([^"\n]+)"|\$?'([^'\n]+)'|([^\s"'`\\]+))"""
    rb"""|"[^\s:"]*:((?:[^"\n\\]|\\.)+)"|\$?'[^\s:']*:([^'\n]+)'"""
    rb"""|\\*["'][^\s:"']*:([^\s"'`\\]+)"""
)
_LOGIN_WITHOUT_PASSWORD = re.compile(rb"""["']?([\w-]{16,}):(?:[xX]|api_token)?["']?(?:\s|\Z)""")
_LONGEST_LOGIN = 4096

_COOKIE_NAME = r"[\w.$%-]+"
_COOKIE_VALUE = r"""[^\s;"'`\\\x00\x1b]"""
# Where the quotes are escaped, as in a JSON pair, the cookies after them still count.
_COOKIE = rf"""{_COOKIE_NAME}=(?:\\?"{_COOKIE_VALUE}+\\?"|{_COOKIE_VALUE}*)"""
_COOKIES = rf"((?:{_COOKIE}; ?)*{_COOKIE})"
_EACH_COOKIE = re.compile(rf"""({_COOKIE_NAME})=(?:\\?")?({_COOKIE_VALUE}*)""".encode())
_ATTRIBUTES = (b"path", b"domain", b"expires", b"max-age", b"samesite", b"priority")
_ATTRIBUTE = "; ?(?:[Pp]ath=/|[Ee]xpires=|[Mm]ax-[Aa]ge=|[Hh]ttp[Oo]nly|[Ss]ame[Ss]ite=)"
_BEFORE_ATTRIBUTE = r"(?:; ?(?:[Ss]ecure|[Dd]omain=[\w.-]+))*"
_RAW_HEADER = r"""(?i:cookie)[\\"'\] \tt:=,]+"""
_RAW_RANDOM = r"""(?:[^\s;"\\]*(?:[0-9]|\\+u)|[^\s;"\\]{16})"""
_LOGIN_COOKIE = re.compile(rb"(?i)sess|sid\Z|auth|token|login|remember")


def _token_as_user(text: bytes, match: Match) -> Place | None:
    """Locate a token that stands as the user's name.

    A person's or a service's name is made of short words; a token has a long random part.
    """
    parts = re.split(rb"[_-]", match.group(1))
    return match.span(1) if any(looks_random(part, 16) for part in parts) else None


def _curl_password(text: bytes, match: Match) -> Place | None:
    """Locate the secret in curl's login. Some services take their key as the user's name."""
    start = match.span()[1]
    if user := _LOGIN_WITHOUT_PASSWORD.match(text, start, start + _LONGEST_LOGIN):
        return user.span(1) if looks_generated(user[1], 16) else None
    login = _LOGIN.match(text, start, start + _LONGEST_LOGIN)
    group = login and login.lastindex
    if not login or not group or len(login[group]) < 4 or is_example(login[group]):
        return None
    return None if text.endswith(b"[REDACTED:", 0, login.start(group)) else login.span(group)


def _random_credential(text: bytes, match: Match) -> Place | None:
    """Locate a credential that looks generated.

    After an unknown scheme or none, only the value itself tells that it is a credential.
    """
    is_scheme = re.fullmatch(rb"[A-Z0-9]{1,9}(?:-[A-Z0-9]{1,9})+", match.group(1))
    return match.span(1) if looks_generated(match.group(1), 12) and not is_scheme else None


def _encoded_login(text: bytes, match: Match) -> Place | None:
    """Locate `USER:PASSWORD` in base64, as Docker and npm keep it."""
    value = match.group(1).rstrip(b"=")
    login = binascii.a2b_base64(value[: len(value) // 4 * 4])
    return match.span(1) if re.fullmatch(rb"[!-~]+:[ -~]+", login) else None


def _cookie_values(text: bytes, match: Match) -> list[Place]:
    """Locate the cookie values that could identify a login.

    A preference such as `theme=dark` stays.
    """
    found = []
    for cookie in _EACH_COOKIE.finditer(text, *match.span(1)):
        name, value = cookie[1], cookie[2].rstrip(b",)}")
        if name.lower() in _ATTRIBUTES or PLACEHOLDER.match(value):
            continue
        is_login = _LOGIN_COOKIE.search(name)
        if looks_random(value, 6 if is_login else 12) or (is_login and len(value) >= 16):
            found.append((cookie.start(2), cookie.start(2) + len(value)))
    return found


_ROUGH_AUTHORIZATION = r"""(?i:authorization)[\\"'`\] \tt]*[:=]"""
AUTHORIZATION = Rule(
    "bearer-token",
    rf"""(?i:authorization["']?\]? ?[:=] *["']?{_SCHEME}) +({_CREDENTIAL}{{6,}}=*)""",
    (rf"(?i:authorization{RAW_SIGN}(?:{RAW_QUOTE})?{_SCHEME}) +{_CREDENTIAL}",),
    credential,
    rough=(_ROUGH_AUTHORIZATION,),
)
OTHER_AUTHORIZATION = Rule(
    "bearer-token",
    rf"""(?i:authorization)["']?\]? ?[:=] *["']?(?:[A-Za-z-]{{2,24}} )?({_CREDENTIAL}{{12,}}=*)""",
    (rf"(?i:authorization){RAW_SIGN}(?:{RAW_QUOTE})?(?:[A-Za-z-]+ )?{_CREDENTIAL}{{12}}",),
    _random_credential,
    rough=(_ROUGH_AUTHORIZATION,),
)
ENCODED_LOGIN = Rule(
    "bearer-token",
    r"""auth(?:": ?"| ?= ?"?)([A-Za-z0-9+/]{12,}=*)""",
    (r"""auth(?:\\*": ?| ?= ?)[\\"]*[A-Za-z0-9+/]{12}""",),
    _encoded_login,
    rough=(r'auth(?:\\*":| ?=)',),
)
WEB_RULES = (
    Rule(
        "bearer-token",
        rf"(?i:bearer) +({_CREDENTIAL}{{15,}}[A-Za-z0-9_+/-]=*)",
        (rf"(?i:bearer) +{_CREDENTIAL}{{8}}",),
        credential,
    ),
    AUTHORIZATION,
    OTHER_AUTHORIZATION,
    ENCODED_LOGIN,
    Rule(
        "url-password",
        rf"""://{_USER}:([^\s/"`\\<>]+)@{_HOST_START}""",
        (rf"""://{_USER}:[^\s/"`<>]+@""",),
        password,
        rough=(r"""://[^\s/"`<>]+@""",),
    ),
    Rule(
        "url-password",
        rf"""://([\w-]{{20,}})(?::[^\s/"`\\<>@]*)?@{_HOST_START}""",
        (r"""://[\w-]{20}[^\s/"`<>]*@""",),
        _token_as_user,
        rough=(r"""://[^\s/"`<>]+@""",),
    ),
    Rule(
        "url-password", r"""\w:([^\s:"'`\\\]]+)@tcp\(""", (r"@tcp\(",), password
    ),  # Go's MySQL driver
    Rule("url-password", r"[?&]sig=([\w%+/]{43,}=?)", ("[?&]sig=",), credential),  # Azure
    Rule(
        "url-password",
        rf"""curl(?:[^\n|;&]|\\\n)*? {_USER_FLAG}""",
        (rf" {_USER_FLAG}(?:[^\s:+][^\s:]*)?:",),
        _curl_password,
        rough=(" -[sSLkvif]*[uU]", "-user[ =]"),
    ),
)

COOKIE_HEADER = Rule(
    "cookie",
    rf"""(?i:cookie)(?:["']\]? ?[:=,]| ?[:=]| )[ \t]*["']?{_COOKIES}""",
    (rf"""{_RAW_HEADER}(?:[^\s;]*; ?)*{_COOKIE_NAME}=[\\"]*{_RAW_RANDOM}""",),
    _cookie_values,
    rough=(f"{_RAW_HEADER}{_COOKIE_NAME}=",),
)
COOKIE_RULES = (
    COOKIE_HEADER,
    # Without its header's name, as in a list, a cookie that is being set has attributes.
    Rule(
        "cookie",
        f"({_COOKIE}){_BEFORE_ATTRIBUTE}{_ATTRIBUTE}",
        (_ATTRIBUTE,),
        _cookie_values,
    ),
    Rule(
        "cookie",
        rf"""curl(?:[^\n|&]|\\\n|'[^'\n]*')*? -b \$?["']?{_COOKIES}""",
        (rf""" -b [$\\"']*{_COOKIE_NAME}=""",),
        _cookie_values,
    ),
)
