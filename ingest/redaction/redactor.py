"""Redact with a fast scan for candidate lines, and then exact edits on those alone."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Self

from cly.ingest.redaction import signed
from cly.ingest.redaction.custom import custom_rule
from cly.ingest.redaction.finder import Finder
from cly.ingest.redaction.json_lines import find_in_line, repeated_in_line
from cly.ingest.redaction.named_values import NamedValues
from cly.ingest.redaction.rule import Place
from cly.ingest.redaction.scanner import lines_around
from cly.ingest.redaction.spans import Span, marked, spliced, tally
from cly.store.config.settings import Table, read_table
from cly.store.errors import ClyError

_RULES_VERSION = 4  # Raise it when a built-in rule changes.
_MOST_PASSES = 32
_Find = Callable[[bytes], list[Span]]


class RedactionSettings(Table, frozen=True):
    patterns: tuple[str, ...] = ()


class Redactor:
    """A redactor replaces secrets with markers.

    Each method adds to `counts` by kind, and returns its very argument if that is clean.

    Given `named`, a method adds to it the secrets that their names gave away, and also redacts
    those of them that stand bare.
    """

    def __init__(self, patterns: Sequence[str] = ()) -> None:
        self.patterns = tuple(patterns)
        self.fingerprint = zlib.crc32(repr((_RULES_VERSION, self.patterns)).encode())
        self._finder = _finder(self.patterns)
        self._scanner = self._finder.scanner

    @classmethod
    def configured(cls) -> Self:
        return cls(read_table("redaction", RedactionSettings).patterns)

    def __reduce__(self) -> tuple[type[Self], tuple[tuple[str, ...]]]:
        return type(self), (self.patterns,)

    def prepare(self) -> None:
        """Build the fast scanner now, once for all the processes that are forked later."""
        self._scanner.prepare()

    def json(self, chunk: bytes, counts: dict[str, int], named: NamedValues | None = None) -> bytes:
        """Redact whole lines of JSON, each by itself. Valid JSON stays valid."""

        def by_rules(line: bytes) -> list[Span]:
            spans = find_in_line(line, self._finder)
            if named:
                named.learn(line, spans)
            return spans

        with _failing_closed():
            chunk = _json_lines(chunk, self._candidates(chunk), by_rules, counts)
            if named and named.values:
                lines = lines_around(chunk, (start for start, _ in named.places(chunk)))
                chunk = _json_lines(chunk, lines, partial(repeated_in_line, named=named), counts)
            return chunk

    def plain(
        self, chunk: bytes, counts: dict[str, int], named: NamedValues | None = None
    ) -> bytes:
        """Redact a piece of a text or binary file that does not end inside a PEM block."""
        with _failing_closed():
            for _ in range(_MOST_PASSES):
                spans = []
                if self._finder.untriggered or self._scanner.has_trigger(chunk):
                    spans = self._finder.find(chunk, 0, len(chunk), escaped=False)
                if named:
                    named.learn(chunk, spans)
                    spans = spans or named.find(chunk)
                if not spans:
                    return chunk
                tally(counts, (span.kind for span in spans))
                chunk = marked(chunk, spans)
            raise _failure("the rules keep matching their own output")

    def text(
        self, text: str, counts: dict[str, int] | None = None, named: NamedValues | None = None
    ) -> str:
        data = text.encode("utf-8", "surrogatepass")
        clean = self.plain(data, {} if counts is None else counts, named)
        return text if clean is data else clean.decode("utf-8", "surrogatepass")

    def _candidates(self, chunk: bytes) -> Iterator[tuple[int, int]]:
        if not self._finder.untriggered:
            yield from self._scanner.lines(chunk)
            return
        triggered = set(self._scanner.lines(chunk))
        for line in re.finditer(rb"[^\n]+", chunk):
            if line.span() in triggered or self._finder.may_match_untriggered(line[0]):
                yield line.span()


def _json_lines(chunk: bytes, lines: Iterable[Place], find: _Find, counts: dict[str, int]) -> bytes:
    edits = []
    for start, end in lines:
        if (clean := _json_line(chunk[start:end], find, counts)) is not None:
            edits.append((start, end, clean))
    return spliced(chunk, edits) if edits else chunk


def _json_line(line: bytes, find: _Find, counts: dict[str, int]) -> bytes | None:
    """Return the redacted line, or None for a clean one."""
    # A marker can uncover a neighbour, so only a pass that finds nothing ends the work.
    for passes in range(_MOST_PASSES):
        if not (spans := find(line)):
            return line if passes else None
        tally(counts, (span.kind for span in spans))
        while spans and (unsealed := signed.drop_broken_seal(line, spans)) is not None:
            tally(counts, ["signed-reasoning"])
            line = unsealed
            spans = find(line)
        line = marked(line, spans)
    raise _failure("the rules keep matching their own output")


@cache
def _finder(patterns: tuple[str, ...]) -> Finder:
    return Finder([custom_rule(pattern) for pattern in patterns])


def _failure(cause: str) -> ClyError:
    return ClyError(
        f"Secrets could not be removed: {cause}.",
        hint="The text was not stored. Check [redaction] patterns in the config file.",
        code="redaction-failed",
    )


@contextmanager
def _failing_closed() -> Iterator[None]:
    try:
        yield
    except ClyError:
        raise
    except Exception as error:
        # Only the type: an exception's text may quote the secret.
        raise _failure(type(error).__name__) from None
