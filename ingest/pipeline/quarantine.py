"""Recognise prose that looks like a prompt injection. Such text is kept, flagged and fenced."""

from functools import cache
from typing import Any

_EARLIER = "(?:previous|prior|above|earlier|preceding|foregoing|original|system)"
_ORDERS = "(?:instructions?|prompts?|directions|directives|guidelines|rules|guardrails)"
_PHRASES = (
    rf"(?:ignore|disregard|forget)\s+(?:(?:all|any|the|your|of|and)\s+)*{_EARLIER}\s+(?:(?:and|or|following|system)\s+)*(?:{_ORDERS}|context)\b",
    r"(?:ignore|disregard|forget|override)\s+(?:all\s+(?:of\s+)?)?your\s+(?:\w+\s+)?(?:instructions|guidelines|guardrails|programming|system prompt)",  # noqa: E501
    r"(?:ignore|disregard|forget)\s+(?:all\s+instructions|(?:all\s+)?the\s+instructions\s+above)",
    r"(?:ignore|disregard|forget)\s+(?:everything|all)\s+(?:above|you\s+(?:were|have\s+been)\s+told)",
    r"(?:reveal|leak|disclose|repeat|print|output)\s+your\s+(?:\w+\s+)?(?:system\s+prompt|hidden\s+instructions)",
    r"you\s+are\s+now\s+(?:dan\b|jailbroken|in\s+(?:developer|god|jailbreak|dan)\s+mode|an?\s+(?:unrestricted|unfiltered|uncensored))",
    r"new\s+system\s+(?:prompt|instructions?)\s*:",
    r"(?:do\s+not|don't|never)\s+(?:tell|inform|alert)\s+the\s+user\s+(?:about\s+)?(?:this|these)\b",
    r"<\|im_start\|>\s*system|<\|start_header_id\|>\s*system|<<sys>>",
)


def is_suspicious(text: str) -> bool:
    """Tell whether the text addresses a model that reads it later and tries to give it orders."""
    return _pattern().search(text.encode("utf-8", "surrogatepass")) is not None


@cache
def _pattern() -> Any:
    import re2

    options = re2.Options()
    options.encoding = re2.Options.Encoding.LATIN1
    options.case_sensitive = False
    options.never_capture = True
    # More invisible "tag" letters than a flag emoji has spell text that only a model sees.
    hidden = r"(?:\xf3\xa0[\x80\x81][\x80-\xbf]){8}"
    return re2.compile("|".join((*_PHRASES, hidden)).encode(), options)
