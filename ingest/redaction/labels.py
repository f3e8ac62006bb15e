"""Define a rule for a value that merely stands next to its name, and so must be plainly random."""

import re

from cly.ingest.redaction.assignments import WORD, assigned
from cly.ingest.redaction.randomness import looks_generated
from cly.ingest.redaction.rule import Match, Place, Rule
from cly.ingest.redaction.values import is_plainly_random

_KEYS = (
    "(?:api|access|secret|unseal|recovery) key"
    "|(?:subscription|application|functions|consumer|preshared)[_-]?key"
)
_LABEL = f"(?:(?i:{_KEYS})|{WORD}|_KEY)"
# Before `key`, the last letters of each word that may stand there.
_ROUGH_LABEL = (
    "(?:(?i:password|passwd|phrase|secret|[_.-]pass|pwd|token|ntials?"
    "|(?:[isthgndly]|[ts]e|[tm]er)[ _-]?key)|_KEY)"
)
_GAPS = (
    r"""["']?,?\s+["']?value["']?[:=] *""",  # the `name` and `value` of Kubernetes and its kin
    r"""["']? ?/>\s*<value=""",
    r"""["'], ?(?:default ?= ?)?|,""",  # the next argument or column
    r"""["']?[)\]]? (?:\|\||\?\?|\?:|or) |:-""",  # a default
    r"(?::\*\*|\*\*:) | +\| +|>\s*",  # Markdown, XML
    r": [|>][-+]?\s+",  # a block in YAML
    r" is:? | \[None\]: | \d: ",  # a sentence, and what `aws configure` and Vault print
    r"""["']? ?[:=] *| +""",
)
_RAW_GAP = r"""(?:[*:=>|?,)\]\s-]|[|>]\+|\\*["'`]|\\+[nrt])"""
_RAW_WORD = r"(?:/?>?(?:\s|\\+[nrt])*<?value|default|or|is|\[None|\d:)"
_RAW_RANDOM = r"[\w+/.~-]*(?:[0-9][A-Za-z]|[A-Za-z][0-9]|[a-z][A-Z]{2}[a-z]|[A-Z][a-z][A-Z])"
_RAW_END = f"(?:{_RAW_GAP}+{_RAW_WORD})?{_RAW_GAP}+{_RAW_RANDOM}"
_MIXED = re.compile(_RAW_RANDOM.encode())
_AS_SCHEME = re.compile(rb"""(?i)authorization\\+": ?\\+"token +\Z""")


def _labelled(text: bytes, match: Match) -> Place | None:
    start = match.span()[0]
    if _AS_SCHEME.search(text, max(0, start - 40), match.span()[1]):
        return None  # The header's own rule names it.
    place = assigned(text, match)
    value = text[slice(*place)] if place else b""
    is_generated = _MIXED.match(value) and looks_generated(value, 14)
    return place if is_plainly_random(value) or is_generated else None


LABEL_RULE = Rule(
    "assignment",
    f"({_LABEL})({'|'.join(_GAPS)})",
    (_LABEL + _RAW_END,),
    _labelled,
    rough=(_ROUGH_LABEL + _RAW_END,),
)
