"""Define rules for a value that its name gives away: in a shell, a long flag, code or data."""

import re
import string

from cly.ingest.redaction.randomness import looks_generated
from cly.ingest.redaction.rule import Match, Place, Rule
from cly.ingest.redaction.values import (
    CONSTANT,
    PLACEHOLDER,
    SHORTEST_GENERATED,
    has_digit,
    looks_random,
    password,
)

_PASSWORD_WORDS = "password|passwd|passphrase|secret|[_.-]pass|[_;]pwd"
_KEY_WORDS = "token|credentials?|(?:api|access|secret|private|auth|account|signing|encryption|master|license)[_-]?key"  # noqa: E501
WORD = f"(?i:{_PASSWORD_WORDS}|{_KEY_WORDS})"
_PASS = "(?:DB|SSH|PG|SQL|MYSQL|SMTP|FTP|MAIL|ADMIN|ROOT|USER)?PASS"
_UPPER_WORD = "(?:PASSWORD|PASSWD|PASSPHRASE|SECRET|TOKEN|CREDENTIALS?|APIKEY|_KEY|_PASS|_PWD)"
_UPPER_NAME = f"{_UPPER_WORD}[0-9]*(?:_[A-Z0-9]+)*"
_NAME = f"(?:{_UPPER_NAME}|{WORD}|secret_key_base)"
_OPERATOR = r"(?:=>|:{1,3}=|(?:[.+?]|\?\?|\|\|)?=|<-|:)"
_ASSIGNMENT = rf"""({_NAME})((?:["']\]?)?[ \t]*{_OPERATOR}[ \t]*)"""
# A declaration: `: Final[str]`, ` string` or `[]`, and then what may wrap a literal.
_TYPE = (
    r"(?:[?!]?: ?(?:[\w&\[\]<>|.,'?* ]+|Annotated\[[^\n:]*?\])|\[\w*\]"
    r"| +(?:string|\[\]byte|As String|(?i:n?varchar2?\(\w+\)|text)|\{ get;[ a-z;]*\}))"
)
_WRAPPER = (
    r"(?:(?:\w+\.)?(?:[Ff]ield|Secret\w*|String\w*|Some|str|bytes)(?:::\w+)?"
    r"\((?:[^()]*?default ?= ?)?"
    r"|\[\]byte\(|new String\(|[bruL@])"
)
_DECLARED = rf"(?:{_TYPE} ?:?= ?{_WRAPPER}*| ?:?= ?{_WRAPPER}+)"
# It stops where any text may follow: in an annotation, and among the arguments of a wrapper.
_ROUGH_DECLARED = (
    r"(?:[?!]?: ?Annotated\["
    r"|(?:(?:[?!]?:|\[| +[\w\[{])[\w&\[\]<>|.,'?*(): {};]*= ?| ?:?= ?[\w\[@])"
    r"""[\w.,:()=\[\]@\s\\]*(?:["'`]|(?:ield|ecret|tring|ome|tr|ytes)[\w:]*\())"""
)
_QUOTED_VALUE = re.compile(
    rb""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|'[^'\n]*+'"""
    rb"|(?<== )`[^`\n]*+`"
)
# In a file of settings, a value may hold any sign and runs to the end of its line.
_REST_OF_LINE = re.compile(
    rb"""((?:[^\s\\"\x00\x1b]|"(?![\s,}\]"])|\\(?![nrtu"\\]))++)(?<![,;])(?=\r?\n|\Z|\x1b)"""
)
_LITERAL = re.compile(f"""{_WRAPPER}*["'`]""".encode())
_LONGEST_GENERATED = 128
_BARE_VALUE = re.compile(rb"""["'`]?([^\s"'`\\\x00\x1b]+)""")
_SHORTEST_VALUE = 4
_JUDGED_BYTES = 512
_LONGEST_VALUE = 32_000

# The same as they look in raw bytes, where a quote or a tab may follow any number of backslashes.
RAW_QUOTE = r"""\\*["'`]"""
_RAW_BLANKS = r"(?: |\t|\\+t)*"
RAW_SIGN = rf"(?:{RAW_QUOTE}\]?)?{_RAW_BLANKS}{_OPERATOR}{_RAW_BLANKS}"
_RAW_COLOUR = r"(?:\\+u001[bB]|\x1b)\["
_RAW_QUOTED = r"""\\*(?:["`][^\s,"'`\\)]\S{5}|'[^\s,"'`\\)][^\s']{5}|["']\\+u)"""
_RAW_BARE = r"""[^\s"'`\\(\[]*[0-9]|[A-Za-z+/_=-]{14}"""
_RAW_VALUE = f"(?:{_RAW_QUOTED}|{_RAW_BARE}|{_RAW_COLOUR})"
_ASSIGNMENT_TRIGGERS = (
    _NAME + RAW_SIGN + _RAW_VALUE,
    f"(?i:{_PASSWORD_WORDS}){RAW_SIGN}" + r"\S{10}",
    f"(?:(?i:phrase)|PASSPHRASE[A-Z0-9_]+){RAW_SIGN}{RAW_QUOTE}",
    _UPPER_NAME + r"=(?:[^\s$]|\$[^{(])",
    f"{_NAME}(?:{RAW_QUOTE})?{_RAW_COLOUR}",
    "[.-]PASS=",
)
_ROUGH_WORD = (
    "(?i:password|passwd|phrase|secret|[_.-]pass|pwd|token|ntials?|key_base"
    "|(?:[_-]|pi|ss|et|te|th|nt|ng|on|ter|se)key)"
)
_ROUGH_VALUE = r"""(?:["'`](?:[^\s,"'`\\)]|\\+u)|[^\s"'`\\(\[]*[0-9]|[A-Za-z+/_=-]{14}|\x1b)"""
_ROUGH_END = rf"""[\\"'`\] \tt]*(?:(?:[.+?|]*[:=]|<-)[\\ \tt:=>]*{_ROUGH_VALUE}|\x1b|u001)"""
_ROUGH_SIGN = r"""[\\"'`\] \tt]*(?:[.+?|]*[:=\x1b]|<-|u001)"""
_ROUGH_TRIGGERS = (
    _ROUGH_WORD + _ROUGH_END,
    "(?i:password|passwd|phrase|secret|[_.-]pass|pwd)" + _ROUGH_SIGN,
    "PASS=",
    _UPPER_WORD + "[A-Z0-9_]*" + _ROUGH_SIGN,
)

_NAME_LETTERS = f"{string.ascii_letters}{string.digits}_.-".encode()
_BLANKS = (b" ", b"\t", b"\n", "→".encode())  # The arrow follows a line's number.
_NAMES_PASSWORD = re.compile(rf"(?i:{_PASSWORD_WORDS})|\A{_PASS}\Z".encode())
_NAMES_OTHER_THING = re.compile(
    rb"(?i)_(?:file|path|dir|url|uri|name|id|arn|env|var|type|header|field|prefix|length|len|size"
    rb"|limit|count|ttl|re|regex|pattern|endpoint|hash|mode|enabled|policy|label|chars|command|param)\Z"
    rb"|(?:public|pub|publishable|cache|primary|foreign|sort|partition|idempotency|gpg)_key\Z"
    # These mark a place in a list or a request. Facebook's `page_token` is a credential.
    rb"|(?:\A|\.|--)(?:next(?:[_-]?(?:page|forward|backward|continuation))?|pagination|starting"
    rb"|continuation|idempotency|publickey)[_-]?t(?-i:oken)\Z"
)
_EXPRESSION = re.compile(
    rb"[*&!@]?[A-Za-z_$][\w.:$?>-]*[(\[<]|[A-Za-z_$]\w*(?:(?:\??\.|->|::)[A-Za-z_][A-Za-z_]*\d{0,3})+!?\Z"
    rb"|[A-Za-z_][\w.]*(?:Key|Token|Secret|Password|Types?|Str|Array)\Z|[a-z_]+\.[\w.]*_[A-Za-z]\w*\Z|0x[0-9A-Fa-f]{1,8}\Z"
)
_IDENTIFIER = re.compile(
    rb"_*[A-Za-z]+\d{0,3}(?:_[A-Za-z]+\d{0,3})+(?:_\d+)?|[a-z]{2,}\d{0,3}(?:[A-Z][a-z]{2,}\d{0,3})+"
)
_ABOUT_SECRETS = re.compile(rb"(?i)[a-z_. -]*(?:pass|secret|token|pwd)[a-z_. :-]*")
_IN_ARN = re.compile(rb":(?:\d{12}|\*):\Z")  # the account, before `secret:NAME`
_SETTING_WORD = rb"[a-z]{2,}+(?:[A-Z_-][a-z]{2,}+)*+\d{0,3}"
# What a constant such as `RETRY_KEY` holds when it is the key of a setting: `fs.s3.retryCount`.
_SETTING = re.compile(rb"%s(?:[.:/](?:%s|[a-z]\d))+" % (_SETTING_WORD, _SETTING_WORD))
_NEXT_PARAMETER = re.compile(
    rb"[&;,][A-Za-z_][\w.-]*=|,[A-Za-z_]\w*:|\),|&&|</|(?<![,;)\]}.])[,;)\]}.]++\Z"
)


def _is_code(value: bytes, *, is_variable: bool) -> bool:
    expression = _EXPRESSION.match(value)
    if is_variable:
        # A generated password can hold a bracket.
        return bool(expression and (b"." in expression[0] or not has_digit(expression[0])))
    return bool(expression or re.match(rb"[*-]|\D*[(\[]", value))


def _is_generated(name: bytes, value: bytes) -> bool:
    """Tell whether a value looks generated. A token has a plain alphabet, and a password any."""
    if _NAMES_PASSWORD.search(name):
        return looks_generated(value, SHORTEST_GENERATED)
    is_number = value.isdigit() and len(set(value)) > 4 and len(value) >= 14
    return is_number or bool(re.fullmatch(rb"[\w+/=.~%:-]+", value) and looks_generated(value, 14))


def _is_secret(name: bytes, sign: bytes, value: bytes, *, quoted: bool) -> bool:
    if len(value) < _SHORTEST_VALUE or PLACEHOLDER.match(value):
        return False
    is_variable = sign == b"=" and name.isupper()
    is_own_name = value.rstrip(b"0123456789").lower() == name.lower()  # `CancelToken: CancelToken2`
    if is_own_name and not quoted and not _NAMES_PASSWORD.search(name):
        return False
    if not quoted and _is_code(value, is_variable=is_variable):
        return False
    is_password = bool(_NAMES_PASSWORD.search(name))
    if not is_password and name.endswith(b"_KEY") and _SETTING.fullmatch(value):
        return False
    if is_variable and is_password:
        return not CONSTANT.fullmatch(value) and value.upper() not in name
    if is_variable:
        is_long_word = len(value) >= 16 and value.isalnum() and not name.endswith(b"_KEY")
        return is_long_word or looks_random(value, 8)
    if re.match(rb"""["'`)]|\\[^u]""", value):
        return False
    if not is_password:
        return looks_random(value, 12) and (quoted or not _IDENTIFIER.fullmatch(value))
    if quoted:
        is_phrase = re.search(rb"\s", value) and not re.search(rb"(?i:phrase)(_|\Z)", name)
        return len(value) >= 6 and not (
            is_phrase or _ABOUT_SECRETS.fullmatch(value) or CONSTANT.fullmatch(value)
        )
    is_name = b":" not in sign and (
        _IDENTIFIER.fullmatch(value) or value[:-1].lower() in name.lower()
    )
    return not is_name and (looks_random(value, 6) or (value.isdigit() and len(value) >= 6))


def assigned(text: bytes, match: Match) -> Place | None:
    """Return the value after the first group, a name, and the second, a sign, if it is a secret."""
    word_start, word_end = match.span(1)
    before = text[max(0, word_start - 40) : word_start]
    before_name = before.rstrip(_NAME_LETTERS)
    name = before[len(before_name) :] + text[word_start:word_end]
    follows_blank = before_name.endswith(_BLANKS) or not before_name
    # The `n` of an escaped line end, or the `m` of a colour, is not a part of the name.
    name = re.sub(rb"^[a-z0-9.-]*(?=[A-Z_0-9]{4,}\Z)", b"", name)
    if _IN_ARN.search(before) or _NAMES_OTHER_THING.search(name):
        return None
    sign, after_sign = match.group(2), match.span(2)[1]
    if text.startswith((b'"""', b"'''"), after_sign):
        after_sign += 2
    if quoted := _QUOTED_VALUE.match(text, after_sign, after_sign + _LONGEST_VALUE):
        start, end = quoted.start() + 1, quoted.end() - 1
    else:
        line = _REST_OF_LINE.match(text, after_sign, after_sign + _LONGEST_GENERATED + 2)
        is_whole = line and len(line[1]) <= _LONGEST_GENERATED and not _LITERAL.match(line[1])
        if line and is_whole and follows_blank and _is_generated(name, line[1]):
            return line.span(1)
        start, end = _bare_value(text, after_sign, _JUDGED_BYTES)
    value = text[start : min(end, start + _JUDGED_BYTES)]
    if value.startswith(b"arn:aws") or (sign == b":" and value.startswith(b"-")):
        return None  # The second is a shell's default, which `labels` finds.
    # Minified code is as unreadable as a generated password, and has no blanks.
    may_be_code = not (quoted or follows_blank or name.isupper()) and re.search(rb"[(\[{]", value)
    is_generated = not may_be_code and _is_generated(name, value)
    if not (is_generated or _is_secret(name, sign, value, quoted=bool(quoted))):
        return None
    return (start, end) if quoted else _bare_value(text, after_sign, _LONGEST_VALUE)


def _bare_value(text: bytes, position: int, longest: int) -> Place:
    value = _BARE_VALUE.match(text, position, position + longest)
    start, end = value.span(1) if value else (position, position)
    following = _NEXT_PARAMETER.search(text, start, end)
    return start, following.start() if following else end


def _shell_password(text: bytes, match: Match) -> Place | None:
    """Locate the password after `PASS=`.

    Scripts also use that name to count their tests, or for a colour or a tick.
    """
    place = assigned(text, match)
    value = text[slice(*place)] if place else b""
    return None if _TEST_RESULT.match(value) or not value.isascii() else place


def _yaml_password(text: bytes, match: Match) -> Place | None:
    """Locate the value of an environment variable in a Compose file or a workflow.

    It may be a mere word.
    """
    name, value = match.group(1), match.group(2)
    is_name = _IDENTIFIER.fullmatch(value) or CONSTANT.fullmatch(value) or value.upper() in name
    is_code = _EXPRESSION.match(value) or PLACEHOLDER.match(value)
    return None if is_name or is_code else match.span(2)


_TEST_RESULT = re.compile(
    rb"(?i)\d{1,5}\Z|\W*(?:pass(?:ed)?|ok|success|green)\W*\Z|\\|\x1b|\$\w+\Z"
)
_FLAG_WORD = "-(?:password|passwd|passphrase|pass|token|api-key|client-secret)"
_FLAG = f"-[a-z-]*{_FLAG_WORD} "

ASSIGNMENT = Rule("assignment", _ASSIGNMENT, _ASSIGNMENT_TRIGGERS, assigned, rough=_ROUGH_TRIGGERS)
ASSIGNMENT_RULES = (
    Rule("assignment", r"<[Pp]assword>([^\s<\\\"]{4,})</", ("<[Pp]assword>",), password),
    Rule("assignment", f"(-[a-z-]*{_FLAG_WORD})( +)", (_FLAG,), assigned),
    ASSIGNMENT,
    Rule(
        "assignment",
        f"""({_NAME})({_DECLARED})["'`]""",
        (_NAME + _DECLARED + RAW_QUOTE,),
        assigned,
        rough=(_ROUGH_WORD + _ROUGH_DECLARED, _UPPER_WORD + "[A-Z0-9_]*" + _ROUGH_DECLARED),
    ),
    Rule(
        "assignment",
        r"(?m)([A-Z0-9_]*_PASSWORD): +([A-Za-z][\w-]{5,})\r?$",
        ("_PASSWORD: +[A-Za-z]",),
        _yaml_password,
    ),
    Rule("assignment", rf"\b({_PASS})(=)", ("PASS=",), _shell_password),
)
