"""Render transcript text in Markdown files, such that no renderer runs or fetches anything."""

import re
from functools import cache
from typing import TYPE_CHECKING

from cly.store.system.controls import without_controls
from cly.store.tree.markdown import fenced

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MARKUP = re.compile(r"[\\`*\[\]<>]")
_PARSED_LETTERS = 200_000
_DEEPEST = 20  # The parser skips whatever is nested deeper.


def inert_block(text: str) -> str:
    """Return the text as it is, or in a fence if it is not harmless."""
    # Judged as it will be written: a lone carriage return, once spelled out, ends no line.
    text = without_controls(text.encode()).decode()
    return fenced(text, "text") if _is_live(text) else text


def inert_line(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _is_live(text: str) -> bool:
    """Tell whether a Markdown renderer would find HTML, an image, or a link not to the web.

    An open fence and a link's definition count too: they change how later text is read.
    """
    if not re.search(r"<|\]\(|\]:|```|~~~", text):
        return False
    if len(text) > _PARSED_LETTERS:
        return True
    found: dict[str, object] = {}
    blocks = _parser().parse(f"{text}\n\n# end", found)
    for token in (token for block in blocks for token in [block, *(block.children or ())]):
        scheme = re.match(r"([a-z][\w+-]+):", str(token.attrs.get("href", "")).lower())
        is_odd_link = scheme and scheme[1] not in ("http", "https", "mailto")
        is_unread = token.level >= _DEEPEST - 1
        if is_odd_link or is_unread or token.type in ("html_block", "html_inline", "image"):
            return True
    return bool(found.get("references")) or blocks[-1].type != "heading_close"


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Trusting(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            """Accept every link, as the least careful program that may show the file would."""
            return True

    return Trusting("commonmark", {"maxNesting": _DEEPEST}).enable("table")
