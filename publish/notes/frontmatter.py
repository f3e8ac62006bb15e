"""Render and parse the YAML block at the top of a note."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

_BLOCK = re.compile(r"---[ \t]*\n(.*?\n)??(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_UNSAFE = re.compile(
    # JSON leaves these as they are; YAML forbids them, or ends a line at them.
    "[\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff\ufffe\uffff]"
    # A viewer that knows no frontmatter would find HTML, or the address of an image.
    r"|<|(?<=\])\("
)
_LONGEST = 256 << 10


class Split(NamedTuple):
    block: str  # with both of its rules
    values: Mapping[str, str]  # the plain ones, as they are written
    body: str


def render_frontmatter(values: Mapping[str, str | None]) -> str:
    """Render a block of frontmatter. Every value is one quoted line, whatever it holds."""
    lines = [f"{key}: {_quoted(value)}" for key, value in values.items() if value]
    return "\n".join(["---", *lines, "---", ""])


def frontmatter_block(note: str) -> str:
    """Return what a viewer would take for frontmatter, whether or not it is valid."""
    found = _BLOCK.match(note)
    return found[0] if found else ""


def split_frontmatter(note: str) -> Split:
    """Split a note into its frontmatter and its body, or raise ValueError with the cause."""
    import yaml

    found = _BLOCK.match(note[:_LONGEST])
    if not found:
        raise ValueError("it has no closing ---" if note.startswith("---") else "there is none")
    try:
        # Composing builds no objects and expands no aliases.
        tree = yaml.compose(found[1] or "{}", yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        raise ValueError("it is not valid YAML") from None
    if not isinstance(tree, yaml.MappingNode):
        raise ValueError("it is not a list of keys and values")
    plain = (pair for pair in tree.value if all(isinstance(n, yaml.ScalarNode) for n in pair))
    values = {key.value: value.value for key, value in plain}
    return Split(found[0].removesuffix("\n") + "\n", values, note[found.end() :])


def _quoted(value: str) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)
