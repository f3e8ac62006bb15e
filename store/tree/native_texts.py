"""Tell whether a file that its agent writes anew has kept what was said and printed in it.

Its times, counters and states change with every turn, so its lines cannot be compared.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress

from cly.store.tree.comparison import Comparison, Unplace, Version
from cly.store.tree.redaction_match import MARKER_START, hide_both

# A text that is itself a JSON object is a record, to which its agent adds costs and results.
_TEXT = re.compile(
    rb'"(?:text|content|output|outputText|result|value)":\s*"(?!\{\\")([^"\\]*+(?:\\.[^"\\]*+)*+)"'
)


def holds_texts(
    comparison: Comparison, new: Version, old: Version, unplace: Unplace | None
) -> bool:
    """Return whether each text of `old` is in `new`, perhaps written further or redacted."""
    if old.file.name.endswith((".yaml", ".yml", ".toml")):  # Agents keep only state in these.
        return True
    is_json = old.file.name.endswith((".json", ".jsonl"))

    def texts(pages: Iterable[str]) -> set[bytes]:
        split = _TEXT.findall if is_json else bytes.splitlines
        return {text for page in pages for text in split(comparison.read(page))}

    def readable(raw: set[bytes]) -> set[str]:
        return {(unplace or str)(_decoded(text, is_json)).strip() for text in raw}

    ours, theirs = (set(comparison.pages(each.tree, "")) for each in (new, old))
    later, earlier = texts(ours - theirs), texts(theirs - ours)
    gone = readable(earlier - later)
    added = readable(later - earlier) if gone else set()
    return all(any(_is_in(text, other) for other in added) for text in gone - added - {""})


def _decoded(raw: bytes, is_json: bool) -> str:
    text = raw.decode(errors="replace")
    with suppress(ValueError):
        return str(json.loads(f'"{text}"')) if is_json and "\\" in text else text
    return text


def _is_in(text: str, other: str) -> bool:
    has_marker = MARKER_START in text or MARKER_START in other
    return text in other or (has_marker and hide_both(text, other) is not None)
