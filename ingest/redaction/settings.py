"""Find secrets that the layout gives away, in what cloud tools print and config files hold."""

import re

from cly.ingest.redaction.assignments import RAW_QUOTE, RAW_SIGN
from cly.ingest.redaction.randomness import looks_generated
from cly.ingest.redaction.rule import Match, Place, Rule
from cly.ingest.redaction.values import is_example, is_placeholder, password

# Most things that are called a key only identify something.
_OTHER_KEY = re.compile(
    rb"(?i)(?:pub(?:lic|lishable)?|cache|foreign|sort|partition|idempotency|gpg|object|row|blob|s3"
    rb"|lock|dedupe?|host|site|search|index|hash|routing|unique|issue|project|item|node|file|map"
    rb"|lookup|query|group|message|cursor|range|trace|verify|websocket)[_-]?(?:api)?[_-]?\Z"
)
_LONGEST_MANIFEST = 16_000
_MANIFEST_EDGE = re.compile(rb"""\n---|kind"?: """)
_MANIFEST_LINE = re.compile(
    rb"""(?m)^(?: *\d+(?:\t|\xe2\x86\x92))?( *)"?([\w.-]+)"?:[ \t]*["']?([^\s"'\\\x1b]*)"""
)


def _random_key(text: bytes, match: Match) -> Place | None:
    start, value = match.span(1)[0], match.group(2)
    is_other = _OTHER_KEY.search(text[max(0, start - 24) : start])
    is_id = re.fullmatch(rb"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}", value)
    is_random = looks_generated(value, 0) and re.search(rb"[A-Za-z0-9]{14}", value)
    return match.span(2) if is_random and not is_other and not is_id else None


def _generated(text: bytes, match: Match) -> Place | None:
    return match.span(1) if looks_generated(match.group(1), 12) else None


def _kubernetes_values(text: bytes, match: Match) -> list[Place]:
    """Return the values under a Secret's `data`, which may stand before or after its `kind`."""
    start, end = match.span()
    first, last = max(0, start - _LONGEST_MANIFEST), end + _LONGEST_MANIFEST
    first = max(
        first, *(text.rfind(edge, first, start) for edge in (b"\n---", b"kind: ", b'kind":'))
    )
    following = _MANIFEST_EDGE.search(text, end, last)
    found, depth = [], None
    for line in _MANIFEST_LINE.finditer(text, first, following.start() if following else last):
        indent, name, value = len(line[1]), line[2], line[3]
        if depth is None or indent <= depth:
            depth = indent if name in (b"data", b"stringData") else None
        elif len(value) >= 6 and not is_example(value):
            found.append(line.span(3))
    return found


def _any_value(text: bytes, match: Match) -> Place | None:
    return None if is_placeholder(match.group(1)) else match.span(1)


_KEY = r"(?:[_-][Kk]ey|Key|\b(?:pass|pwd|auth|creds))\d?"
_RAW_KEY = _KEY.replace(r"\b", "")
RANDOM_KEY = Rule(
    "assignment",
    rf"""({_KEY})(?:["']\]?)?[ \t]*(?:=>|:=|[:=])[ \t]*["'`]?([\w+/~-]{{20,}}=*)""",
    (rf"{_RAW_KEY}{RAW_SIGN}(?:{RAW_QUOTE})?[\w+/~-]*[A-Za-z0-9]{{14}}",),
    _random_key,
    rough=(rf"""{_RAW_KEY}[\\"'\] \tt]*[:=][\\"'` \tt=>]*[\w+/~-]*[A-Za-z0-9]{{12}}""",),
)

_STRING = r'"((?:[^"\\\n]|\\.){4,})"'
_WORD = r"""([^\s"'`\\\x00\x1b]{4,})"""
_AWS_ID = "(?:AKIA|ASIA)[A-Z0-9]{4}"
# fmt: off
# The pattern, whose group is the secret; the trigger; and the judge of the value.
_LAYOUTS = (
    # AWS: the secret beside its key id in a table or CSV, Secrets Manager, and Parameter Store
    (_AWS_ID + r"[A-Z0-9]{12}(?:[\s,:|]+[\dTZ:+-]{20,25})?[\s,:|]+([A-Za-z0-9+/]{40})(?:[^\w+/]|$)",
     _AWS_ID, _generated),
    (rf'"Secret(?:String|Binary)": ?{_STRING}', r'Secret(?:String|Binary)\\*":', _any_value),
    (rf'"SecureString",\s*"Value": ?{_STRING}', r'SecureString\\*",', _any_value),
    # Azure: Key Vault, and lists of keys and registry passwords
    (rf'\.vault\.azure\.net/secrets/(?s:.){{0,500}}?"value": ?{_STRING}', r"\.azure\.net/secrets/",
     _any_value),
    (rf'"keyName": ?"key\d",(?:\s*"permissions": ?"\w+",)?\s*"value": ?{_STRING}',
     r'keyName\\*": ?\\*"key', _any_value),
    (rf'"name": ?"password2",\s*"value": ?{_STRING}', r'password2\\*",', _any_value),
    # PowerShell, and a password piped to a login
    (r"""ConvertTo-SecureString (?:-String )?["']([^"'\n]{4,})["']""", "ConvertTo-Secure",
     password),
    (rf"""echo (?:-n )?["']?{_WORD}["']? ?\| ?[^\n|]*--password-stdin""", "--password-stdin",
     password),
    # Terraform's variables and outputs
    (rf'variable "\w*(?:password|secret|token|_key)" \{{[^}}]*?default += {_STRING}',
     r'variable \\*"\w*(?:password|secret|token|_key)', _generated),
    (rf'"sensitive": ?true,\s*"type": ?"string",\s*"value": ?{_STRING}', r'sensitive\\*": ?true',
     _any_value),
    # .netrc, .pgpass, redis.conf, wpa_supplicant.conf and rclone.conf
    (rf"machine \S+\s+login \S+\s+password {_WORD}", r"machine [\w.-]+(?:\s|\\+[nrt])+login ",
     password),
    (rf"[\w*]:(?:5432|6432|6543):[\w*-]+:[\w.*@-]+:{_WORD}", r":(?:5432|6432|6543):[\w*-]+:",
     password),
    (rf"""(?m)(?:^|--)(?:requirepass|masterauth) ["']?{_WORD}["']?(?:\s*$| -)""",
     "requirepass |masterauth ", password),
    (r'psk="([^"\n\\]{8,})"', r'psk=\\*"', password),
    (r"(?m)^(?:pass|key) = ([\w+/-]{20,}=*)\r?$", r"(?:pass|key) = [\w+/-]{12}", _generated),
    # A comment or a sentence
    (r"([A-Za-z0-9][\w+=.-]{11,}) is the (?:password|secret|token)",
     " is the (?:password|secret|token)", _generated),
)
# fmt: on
SETTING_RULES = (
    RANDOM_KEY,
    Rule("assignment", r'kind"?: "?Secret\b', (r'kind\\*"?: \\*"?Secret',), _kubernetes_values),
    *(Rule("assignment", pattern, (trigger,), judge) for pattern, trigger, judge in _LAYOUTS),
)
