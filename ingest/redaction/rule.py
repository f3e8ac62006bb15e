"""Define what a redaction rule is, and the regular-expression engine that rules run on."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, NamedTuple, Protocol

from cly.ingest.redaction.spans import Span

Place = tuple[int, int]


class Match(Protocol):
    def span(self, group: int = 0, /) -> tuple[int, int]: ...
    def group(self, group: int = 0, /) -> bytes: ...


class Rule(NamedTuple):
    """A rule finds one kind of secret.

    `pattern` runs on unescaped text, and `locate` turns each match into its secrets, if any.

    `triggers` run on raw bytes. One of them must match wherever the rule finds a secret, under any
    depth of JSON escaping, and on the secret's own line. They decide speed, never the result.
    `rough` stands in for triggers that Hyperscan is slow to compile, and has the same duty.
    """

    kind: str
    pattern: str
    triggers: tuple[str, ...]
    locate: Callable[[bytes, Match], Place | list[Place] | None]
    unicode: bool = False
    rough: tuple[str, ...] = ()

    def find(self, text: bytes) -> Iterator[Span]:
        covered = 0
        for match in compiled(self.pattern, self.unicode).finditer(text):
            if match.span()[1] > covered and (found := self.locate(text, match)):
                for start, covered in found if isinstance(found, list) else [found]:
                    yield Span(start, covered, self.kind)


def options(unicode: bool = False) -> Any:
    import re2

    chosen = re2.Options()
    chosen.log_errors = False
    chosen.max_mem = 32 << 20
    chosen.encoding = re2.Options.Encoding.UTF8 if unicode else re2.Options.Encoding.LATIN1
    return chosen


@cache
def compiled(pattern: str, unicode: bool = False) -> Any:
    """Compile a pattern with RE2, which takes linear time on any input.

    A transcript is any input.
    """
    import re2

    return re2.compile(pattern.encode(), options(unicode))
