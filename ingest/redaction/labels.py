"""A rule for a value that merely stands next to its name, and so must be plainly random."""

import re

from cly.ingest.redaction.assignments import WORD, assigned
from cly.ingest.redaction.rule import Match, Place, Rule
from cly.ingest.redaction.values import is_plainly_random

_KEYS = (
    "(?:api|access|secret) key|(?:subscription|application|functions|consumer|preshared)[_-]?key"
)
_LABEL = f"(?:(?i:{_KEYS})|{WORD}|_KEY)"
# Before `key`, the last letter of each word that may stand there.
_ROUGH_LABEL = (
    "(?:(?i:password|passwd|phrase|secret|[_.-]pass|pwd|token|ntials?|[irstghned][ _-]?key)|_KEY)"
)
_TYPE = "(?:string|&str) ="
_GAPS = (
    r"""["']?,?\s+["']?value["']?[:=] *""",  # the `name` and `value` of Kubernetes and its kin
    f": {_TYPE} ",
    r"""["'], ?""",  # the next argument
    r" (?:\|\||\?\?|\?=) |:-",  # a default
    r"(?::\*\*|\*\*:) |>",  # Markdown, XML
    r"""["']? ?[:=] *| +""",
)
_RAW_GAP = r"""(?:[*:=>|? -]|\\*["'`],?)"""
_RAW_SPACE = r"""(?:[\s\\"',]|\\[nrt])+"""
_RAW_RANDOM = r"[\w+/.~-]*(?:[0-9][A-Za-z]|[A-Za-z][0-9])"
_RAW_END = f"(?:: {_TYPE}|{_RAW_SPACE}value)?{_RAW_GAP}+{_RAW_RANDOM}"
_AS_SCHEME = re.compile(rb"""(?i)authorization\\+": ?\\+"token +\Z""")


def _labelled(text: bytes, match: Match) -> Place | None:
    start = match.span()[0]
    if _AS_SCHEME.search(text, max(0, start - 40), match.span()[1]):
        return None  # The header's own rule names it.
    place = assigned(text, match)
    return place if place and is_plainly_random(text[slice(*place)]) else None


LABEL_RULE = Rule(
    "assignment",
    f"({_LABEL})({'|'.join(_GAPS)})",
    (_LABEL + _RAW_END,),
    _labelled,
    rough=(_ROUGH_LABEL + _RAW_END,),
)
