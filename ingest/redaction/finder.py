"""Find every secret in a text, under any layers of escapes."""

from collections.abc import Sequence

from cly.ingest.redaction.assignments import ASSIGNMENT_RULES
from cly.ingest.redaction.commands import COMMAND_RULES
from cly.ingest.redaction.escapes import Unescaped
from cly.ingest.redaction.labels import LABEL_RULE
from cly.ingest.redaction.pem import PEM_RULES
from cly.ingest.redaction.rule import Rule, compiled
from cly.ingest.redaction.scanner import Scanner
from cly.ingest.redaction.settings import SETTING_RULES
from cly.ingest.redaction.spans import Span, merged, outside_markers
from cly.ingest.redaction.tokens import TOKEN_RULES
from cly.ingest.redaction.web import COOKIE_RULES, WEB_RULES

# Of two rules that find the same secret, the earlier one names it.
BUILT_IN_RULES = (
    *PEM_RULES, *TOKEN_RULES, *WEB_RULES, *ASSIGNMENT_RULES, *COMMAND_RULES, *COOKIE_RULES,
    LABEL_RULE, *SETTING_RULES,
)  # fmt: skip
# Escapes that can hide a rule's trigger: some encoders write `\/` or `\u003d`, and grep colours
# the inside of a word.
_DISGUISES = (r"\\/", r"\\u00[2-7][0-9a-fA-F]", r"\[m(?:\\+u001[bB]|\x1b)\[K")
_DISGUISE_RULES = [Rule("disguise", each, (each,), lambda *_: None) for each in _DISGUISES]
_DEEPEST = 6
_WINDOW = 1 << 20
_MARGIN = 1 << 16


class Finder:
    def __init__(self, custom: Sequence[Rule]) -> None:
        self._rules = (*BUILT_IN_RULES, *custom)
        self.untriggered = [rule for rule in custom if not rule.triggers]
        self.scanner = Scanner([*self._rules, *_DISGUISE_RULES])

    def find(self, text: bytes, start: int, end: int, *, escaped: bool) -> list[Span]:
        """Return the secrets in `text[start:end]`, the inside of a JSON string if `escaped`."""
        spans: list[Span] = []
        # Windows bound the memory that a very long text takes; margins keep each secret whole.
        for core in range(start, end, _WINDOW):
            first = max(start, core - _MARGIN)
            window = text[first : min(end, core + _WINDOW + _MARGIN)]
            found = self._under_escapes(window, 0) if escaped else self._in_text(window, 0)
            placed = (span.moved(first) for span in outside_markers(window, merged(found)))
            spans += (span for span in placed if core <= span.start < core + _WINDOW)
        return merged(spans)

    def may_match_untriggered(self, line: bytes) -> bool:
        """Test a whole JSON line for the rules that the raw scan cannot look for."""
        if len(line) > _WINDOW or any(
            "\\A" in r.pattern or "\\z" in r.pattern for r in self.untriggered
        ):
            return True
        # With a line end for each bare quote, `^` and `$` match at the ends of each string.
        strings = line.replace(b"\\\\", b"\\u005c").replace(b'\\"', b"\\u0022").replace(b'"', b"\n")
        patterns = [compiled(rule.pattern, True) for rule in self.untriggered]
        if any(pattern.search(line) for pattern in patterns):
            return True
        for _ in range(_DEEPEST):
            layer = Unescaped(strings)
            strings = layer.text
            if any(pattern.search(strings) for pattern in patterns):
                return True
            if not layer.differs:
                break
        return False

    def _in_text(self, text: bytes, depth: int) -> list[Span]:
        triggered = self.scanner.triggered(text)
        rules = [self._rules[index] for index in triggered if index < len(self._rules)]
        spans = [span for rule in (*rules, *self.untriggered) for span in rule.find(text)]
        may_hide_more = (triggered or self.untriggered) and (b"\\" in text or b"\x1b" in text)
        if may_hide_more and depth < _DEEPEST:
            spans += self._under_escapes(text, depth + 1)
        return spans

    def _under_escapes(self, text: bytes, depth: int) -> list[Span]:
        layer = Unescaped(text)
        if depth and not layer.differs:
            return []
        return layer.in_source(self._in_text(layer.text, depth))
