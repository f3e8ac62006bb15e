"""Transcript text as HTML in which nothing can run or be fetched."""

import re
from collections.abc import Iterable, Sequence
from functools import cache

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Generic, Keyword, Name, Number, String, _TokenType

# Longer text is shown plain: parsers and lexers can take more than linear time.
_MARKDOWN_LETTERS = 100_000
_HIGHLIGHT_LETTERS = 20_000
# A fixed list, so that a transcript cannot make the server load every lexer there is.
_LANGUAGES = """bash c c++ clojure console cpp cs csharp css dart diff docker dockerfile elixir
    erlang go graphql haskell hcl html ini java javascript js json jsx kotlin lua make makefile
    nginx nix objc ocaml perl php powershell proto py python r rb rs ruby rust scala scss sh shell
    sql swift terraform toml ts tsx typescript xml yaml zig zsh"""
_ALIASES = {"yml": "yaml", "jsonc": "json", "jsonl": "json", "patch": "diff"}
_CLASSES = {
    Comment: "c",
    Keyword: "k",
    String: "s",
    Number: "n",
    Name.Function: "f",
    Name.Class: "f",
    Name.Decorator: "f",
    Name.Tag: "k",
    Name.Attribute: "n",
    Name.Builtin: "n",
    Generic.Inserted: "ins",
    Generic.Deleted: "del",
    Generic.Subheading: "c",
}


def markdown(text: str) -> Markup:
    if len(text) > _MARKDOWN_LETTERS:
        return Markup('<pre class="plain">{}</pre>').format(text)
    return Markup(_parser().render(text))


def highlighted(code: str, language: str = "") -> Markup:
    language = _ALIASES.get(language.lower(), language.lower())
    if language not in _LANGUAGES.split() or len(code) > _HIGHLIGHT_LETTERS:
        return escape(code)
    pieces = []
    for kind, text in _lexer(language).get_tokens(code):
        name = _class_of(kind)
        pieces.append(f'<span class="{name}">{escape(text)}</span>' if name else escape(text))
    return Markup("".join(pieces))


def marked(text: str, spans: Iterable[tuple[int, int]]) -> Markup:
    pieces, shown = [], 0
    for start, end in spans:
        pieces.append(f"{escape(text[shown:start])}<mark>{escape(text[start:end])}</mark>")
        shown = end
    return Markup("".join([*pieces, escape(text[shown:])]))


def without_escapes(output: str) -> str:
    """A command's output without the colour codes that were meant for a terminal."""
    return re.sub(r"\x1b\[[0-9;?]*[A-Za-z]", "", output)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


@cache
def _class_of(kind: _TokenType) -> str:
    return _CLASSES.get(kind) or (_class_of(kind.parent) if kind.parent else "")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other link stays as it was written, as text."""
        return bool(re.match(r"https?://|mailto:", url, re.IGNORECASE))


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "maxNesting": 20}
    parser = _Parser("js-default", options)
    parser.core.ruler.push("harmless", _make_harmless)
    parser.add_render_rule("fence", _fence)
    parser.add_render_rule("image", _image)
    return parser


def _make_harmless(state: StateCore) -> None:
    for block in state.tokens:
        # The content security policy forbids the style attribute that aligns a table's cell.
        if style := block.attrs.pop("style", None):
            block.attrs["class"] = str(style).partition(":")[2]
        for token in block.children or ():
            if token.type == "link_open":
                token.attrs |= {"rel": "noopener noreferrer", "target": "_blank"}


def _fence(renderer: object, tokens: Sequence[Token], at: int, *context: object) -> str:
    language = next(iter(tokens[at].info.split()), "")
    return f"<pre><code>{highlighted(tokens[at].content, language)}</code></pre>\n"


def _image(renderer: object, tokens: Sequence[Token], at: int, *context: object) -> str:
    text = f"[image: {tokens[at].content}] {tokens[at].attrs.get('src', '')}"
    return f'<span class="image">{escape(text)}</span>'
