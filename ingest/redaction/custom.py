"""Make rules from the patterns in the user's config file."""

import re

from cly.ingest.redaction.rule import Match, Rule, compiled
from cly.ingest.redaction.tokens import inside_payload
from cly.store.errors import ConfigInvalid

_LITERAL_START = re.compile(r"(\(\?i\))?(?:\\b|\^)?([A-Za-z0-9_-]{3,})(?![?*{])")


def custom_rule(pattern: str) -> Rule:
    """Make a rule of a user's pattern.

    A pattern that starts with literal text gets that text as its trigger; others get none.
    """
    import re2

    hint = "Patterns use RE2 syntax, which has no lookaround or backreferences."
    try:
        matches_nothing = compiled(pattern, True).fullmatch(b"")
    except re2.error as error:
        cause = error.args[0].decode(errors="replace") if error.args else "it does not compile"
        raise ConfigInvalid(f"[redaction] pattern {pattern!r}: {cause}.", hint=hint) from None
    if matches_nothing:
        message = f"[redaction] pattern {pattern!r} matches empty text."
        raise ConfigInvalid(message, hint="Make it require at least one character.")
    start = None if "|" in pattern else _LITERAL_START.match(pattern)
    triggers = (f"(?i:{start[2]})" if start[1] else start[2],) if start else ()
    return Rule("custom", f"(?m){pattern}", triggers, _whole_match, unicode=True)


def _whole_match(text: bytes, match: Match) -> tuple[int, int] | None:
    start, end = match.span()
    return None if start == end or inside_payload(text, start, end) else (start, end)
