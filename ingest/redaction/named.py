"""Rules for secrets that only their context gives away: assignments, headers and URLs."""

import re

from cly.ingest.redaction.rule import Match, Rule

_PASSWORD_WORDS = "password|passwd|passphrase|secret|[_.-]pass|[_;]pwd"
_KEY_WORDS = "token|credentials?|(?:api|access|secret|private|auth|account|signing|encryption|master|license)[_-]?key"  # noqa: E501
_WORD = f"(?i:{_PASSWORD_WORDS}|{_KEY_WORDS})"
_UPPER_WORD = "(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|CREDENTIALS?|APIKEY|_KEY|_PASS|_PWD)"
_UPPER_NAME = f"{_UPPER_WORD}[0-9]*(?:_[A-Z0-9]+)*"
_NAME = f"(?:{_UPPER_NAME}|{_WORD}|secret_key_base)"
_ASSIGNMENT = rf"""({_NAME})((?:["']\]?)?[ \t]*(?:=>|:=|=|: str =|:)[ \t]*)"""
_QUOTED_VALUE = re.compile(rb"""("(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')""")
_BARE_VALUE = re.compile(rb"""["'`]?([^\s"'`\\\x00\x1b]+)""")
_SHORTEST_VALUE = 4
_JUDGED_BYTES = 512
_LONGEST_VALUE = 32_000

# The same as they look in raw bytes, where a quote or a tab may follow any number of backslashes.
_RAW_QUOTE = r"""\\*["'`]"""
_RAW_BLANKS = r"(?: |\t|\\+t)*"
_RAW_SIGN = rf"(?:{_RAW_QUOTE}\]?)?{_RAW_BLANKS}(?:=>|:=|=|: str =|:){_RAW_BLANKS}"
_RAW_COLOUR = r"(?:\\+u001[bB]|\x1b)\["
_RAW_QUOTED = r"""\\*(?:["`][^\s,"'`\\)]\S{5}|'[^\s,"'`\\)][^\s']{5}|["']\\+u)"""
_RAW_BARE = r"""[^\s"'`\\(\[]*[0-9]|[A-Za-z+/]{20}"""
_RAW_VALUE = f"(?:{_RAW_QUOTED}|{_RAW_BARE}|{_RAW_COLOUR})"
_ASSIGNMENT_TRIGGERS = (
    _NAME + _RAW_SIGN + _RAW_VALUE,
    f"(?:(?i:phrase)|PASSPHRASE[A-Z0-9_]+){_RAW_SIGN}{_RAW_QUOTE}",
    _UPPER_NAME + r"=(?:[^\s$]|\$[^{(])",
    f"{_NAME}(?:{_RAW_QUOTE})?{_RAW_COLOUR}",
)
_ROUGH_WORD = (
    "(?i:password|passwd|phrase|secret|pass|pwd|token|ntials?|key_base"
    "|(?:[_-]|pi|ss|et|te|th|nt|ng|on|er|se)key)"
)
_ROUGH_VALUE = r"""(?:["'`](?:[^\s,"'`\\)]|\\+u)|[^\s"'`\\(\[]*[0-9]|[A-Za-z+/]{10}|\x1b)"""
_ROUGH_END = rf"""[\\"'`\] \tt]*(?:[:=](?: str =)?[\\ \tt=>]*{_ROUGH_VALUE}|\x1b|u001)"""
_ROUGH_SIGN = r"""[\\"'`\] \tt]*(?:[:=\x1b]|u001)"""
_ROUGH_TRIGGERS = (
    _ROUGH_WORD + _ROUGH_END,
    "(?i:phrase)" + _ROUGH_SIGN,
    _UPPER_WORD + "[A-Z0-9_]*" + _ROUGH_SIGN,
)

_NAME_START = re.compile(rb"[A-Za-z0-9_.-]*\Z")
_NAMES_PASSWORD = re.compile(_PASSWORD_WORDS.encode(), re.I)
_NAMES_OTHER_THING = re.compile(
    rb"(?i)_(?:file|path|dir|url|uri|name|id|arn|env|var|type|header|field|prefix|length|len|size"
    rb"|limit|count|ttl|re|regex|pattern|endpoint|hash|mode|enabled|policy|label|chars|command)\Z"
    rb"|(?:public|pub|publishable|cache|primary|foreign|sort|partition|idempotency|gpg)_key\Z"
)
_PLACEHOLDER = re.compile(
    rb"\$[{(]|\$[A-Z_]+\b|\$[a-z_]+\Z|[<{\[(=:,\s]|%[(s]|%\w+%|(?:~|\.\.?)/|/[a-z_.-]+(?:/|\Z)|\w+://"
    rb"|.*(?:\$\{|\{[\w.]*\}|\[REDACTED|\.\.\.|\xe2\x80\xa6|\*\*\*)|[xX*#._-]+\Z"
    rb"|(?i:(?:true|false|none|null|undefined|string\??|required|optional|redacted|include|same-origin)\Z"
    rb"|your[_-]|.*(?:placeholder|[_-]here\Z))"
)
_EXPRESSION = re.compile(
    rb"[*&!@]?[A-Za-z_$][\w.:$?>-]*[(\[<]|[A-Za-z_$]\w*(?:(?:\??\.|->|::)[A-Za-z_][A-Za-z_]*\d{0,3})+!?\Z"
    rb"|[A-Za-z_][\w.]*(?:Key|Token|Secret|Password|Types?|Str|Array)\Z|[a-z_]+\.[\w.]*_[A-Za-z]\w*\Z|0x[0-9A-Fa-f]{1,8}\Z"
)
_IDENTIFIER = re.compile(
    rb"_*[A-Za-z]+\d{0,3}(?:_[A-Za-z]+\d{0,3})+(?:_\d+)?|[a-z]{2,}\d{0,3}(?:[A-Z][a-z]{2,}\d{0,3})+"
)
_WORDS_JOINED = re.compile(rb"[A-Z]*+[a-z]*+(?:[A-Z]{1,4}+[a-z]{2,}+)++")
_CONSTANT = re.compile(rb"[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+")
_ABOUT_SECRETS = re.compile(rb"(?i)[a-z_. -]*(?:pass|secret|token|pwd)[a-z_. :-]*")
_NEXT_PARAMETER = re.compile(
    rb"[&;,][A-Za-z_][\w.-]*=|,[A-Za-z_]\w*:|\),|&&|</|(?<![,;)\]}.])[,;)\]}.]++\Z"
)
_WORDS = re.compile(rb"(?:[A-Z]?[a-z]++|[A-Z]{2,}+|[_.:/-])++")


def _has_digit(value: bytes) -> bool:
    return bool(re.search(rb"[0-9]", value))


def _looks_random(value: bytes, shortest: int) -> bool:
    if len(value) < shortest or re.search(rb"\s|\\[nsdwx]", value) or _CONSTANT.fullmatch(value):
        return False
    if _has_digit(value):
        return bool(re.search(rb"[A-Za-z]", value))
    changes_of_case = len(re.findall(rb"[a-z][A-Z]", value))
    return (
        len(value) >= 20
        and changes_of_case >= 3
        and not _WORDS_JOINED.fullmatch(value)
        and value.replace(b"+", b"").replace(b"/", b"").isalpha()
    )


def _is_code(value: bytes, *, is_variable: bool) -> bool:
    expression = _EXPRESSION.match(value)
    if is_variable:
        # A generated password can hold a bracket.
        return bool(expression and (b"." in expression[0] or not _has_digit(expression[0])))
    return bool(expression or re.match(rb"[*-]|\D*[(\[]", value))


def _is_secret(name: bytes, sign: bytes, value: bytes, *, quoted: bool) -> bool:
    if _NAMES_OTHER_THING.search(name):
        return False
    is_variable = sign == b"=" and name.isupper()
    if not quoted and _is_code(value, is_variable=is_variable):
        return False
    is_password = bool(_NAMES_PASSWORD.search(name))
    if is_variable and is_password:
        return not _CONSTANT.fullmatch(value) and value.upper() not in name
    if is_variable:
        is_long_word = len(value) >= 16 and value.isalnum() and not name.endswith(b"_KEY")
        return is_long_word or _looks_random(value, 8)
    if re.match(rb"""["'`)]|\\[^u]""", value):
        return False
    if not is_password:
        return _looks_random(value, 12) and (quoted or not _IDENTIFIER.fullmatch(value))
    if quoted:
        is_phrase = re.search(rb"\s", value) and not re.search(rb"(?i:phrase)(_|\Z)", name)
        return len(value) >= 6 and not (
            is_phrase or _ABOUT_SECRETS.fullmatch(value) or _CONSTANT.fullmatch(value)
        )
    is_name = b":" not in sign and (
        _IDENTIFIER.fullmatch(value) or value[:-1].lower() in name.lower()
    )
    return not is_name and (_looks_random(value, 6) or (value.isdigit() and len(value) >= 6))


def _assigned(text: bytes, match: Match) -> tuple[int, int] | None:
    after_sign = match.span()[1]
    if quoted := _QUOTED_VALUE.match(text, after_sign, after_sign + _LONGEST_VALUE):
        start, end = quoted.start() + 1, quoted.end() - 1
    else:
        start, end = _bare_value(text, after_sign, _JUDGED_BYTES)
    value = text[start : min(end, start + _JUDGED_BYTES)]
    if len(value) < _SHORTEST_VALUE or _PLACEHOLDER.match(value):
        return None
    word_start, word_end = match.span(1)
    stem = _NAME_START.search(text[max(0, word_start - 40) : word_start])
    name = (stem[0] if stem else b"") + text[word_start:word_end]
    # The `n` of an escaped line end, or the `m` of a colour, is not a part of the name.
    name = re.sub(rb"^[a-z0-9.-]*(?=[A-Z_0-9]{4,}\Z)", b"", name)
    if not _is_secret(name, match.group(2), value, quoted=bool(quoted)):
        return None
    return (start, end) if quoted else _bare_value(text, after_sign, _LONGEST_VALUE)


def _bare_value(text: bytes, position: int, longest: int) -> tuple[int, int]:
    value = _BARE_VALUE.match(text, position, position + longest)
    start, end = value.span(1) if value else (position, position)
    following = _NEXT_PARAMETER.search(text, start, end)
    return start, following.start() if following else end


def _credential(text: bytes, match: Match) -> tuple[int, int] | None:
    value = match.group(1)
    is_word = _WORDS.fullmatch(value) and len(re.findall(rb"[a-z][A-Z]", value)) < 3
    return (
        None
        if is_word or _PLACEHOLDER.match(value) or _CONSTANT.fullmatch(value)
        else match.span(1)
    )


def _password(text: bytes, match: Match) -> tuple[int, int] | None:
    value = match.group(1)
    is_example = value.lower() in (b"pass", b"password", b"passwd", b"pwd", b"token")
    return None if is_example or _PLACEHOLDER.match(value) else match.span(1)


_CREDENTIAL = "[A-Za-z0-9._~+/|:-]"
_USER = r"""[^\s/:"'`\\<>?#\[\]]*"""

_BEARER = Rule(
    "bearer-token",
    rf"(?i:bearer) +({_CREDENTIAL}{{15,}}[A-Za-z0-9_+/-]=*)",
    (rf"(?i:bearer) +{_CREDENTIAL}{{8}}",),
    _credential,
)
_AUTHORIZATION = Rule(
    "bearer-token",
    rf"""(?i:authorization["']?\]? ?[:=] *["']?(?:bearer|basic|token)) +({_CREDENTIAL}{{6,}}=*)""",
    (rf"(?i:authorization{_RAW_SIGN}(?:{_RAW_QUOTE})?(?:bearer|basic|token)) +{_CREDENTIAL}",),
    _credential,
)
_URL = Rule(
    "url-password",
    rf"""://{_USER}:([^\s/"`\\<>]+)@[\w\[$%{{]""",
    (rf"""://{_USER}:[^\s/"`<>]+@""",),
    _password,
)
_CURL = Rule(
    "url-password",
    r"""curl(?:[^\n|;&]|\\\n)*? (?:-u|--user) ["']?[^\s:"']*:([^\s"'`\\]{4,})""",
    (r""" (?:-u|--user) [^\s:]*:""",),
    _password,
    rough=(" -u ", " --user "),
)
_ELEMENT = Rule("assignment", r"<[Pp]assword>([^\s<\\\"]{4,})</", ("<[Pp]assword>",), _password)
_FLAG_WORD = "-(?:password|token|api-key)"
_FLAG = Rule("assignment", f"(-[a-z-]*{_FLAG_WORD})( +)", (_FLAG_WORD + " ",), _assigned)

# The rules that can take a JSON key for the name and its value for the secret.
PAIR_RULES = (
    _AUTHORIZATION,
    Rule("assignment", _ASSIGNMENT, _ASSIGNMENT_TRIGGERS, _assigned, rough=_ROUGH_TRIGGERS),
)
NAMED_RULES = (_BEARER, _URL, _CURL, _ELEMENT, _FLAG, *PAIR_RULES)
