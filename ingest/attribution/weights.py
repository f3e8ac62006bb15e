"""Weigh how much a line of code says about who wrote it."""

import re

_WORD = re.compile(r"\w+")
# Every program has lines that consist of these words alone.
_COMMON = frozenset(
    """
    0 1 __init__ __main__ __name__ and as async await begin bool break case catch class const
    continue def default defer div do done e elif else end endif err error esac except export false
    fi finally fmt fn for from func function i if import in int is let main new nil none not null
    nullptr ok or package pass private pub public raise return self static str string switch then
    this throw true try undefined use var void while
    """.split()  # noqa: SIM905
)


def weight(line: str) -> int:
    """Count a line's telling letters: `}` and `return nil` have none."""
    return sum(len(word) for word in _WORD.findall(line.lower()) if word not in _COMMON)
