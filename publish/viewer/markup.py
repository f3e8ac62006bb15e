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
_DEEPEST = 20  # The parser drops whatever is nested deeper, and all that follows it.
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
    parser = _parser()
    tokens = parser.parse(text) if len(text) <= _MARKDOWN_LETTERS else None
    if tokens is None or any(token.level >= _DEEPEST - 1 for token in tokens):
        return Markup('<pre class="plain">{}</pre>').format(text)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def as_typed(text: str) -> Markup:
    """Only code is marked up: as Markdown, a pasted log would lose its stars and indentation."""
    lines, pieces, shown = re.split(r"\r\n?|\n", text), [], 0
    has_fence = "```" in text and len(text) <= _MARKDOWN_LETTERS
    for token in _parser().parse(text) if has_fence else ():
        if token.type == "fence" and token.map and not token.level:
            pieces += [_typed_lines(lines[shown : token.map[0]]), _fence(None, [token], 0)]
            shown = token.map[1]
    return Markup("".join([*pieces, _typed_lines(lines[shown:])]))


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


def _typed_lines(lines: list[str]) -> str:
    text = str(escape("\n".join(lines).strip("\n")))
    coded = re.sub(r"(?<!`)`([^`\n]+)`(?!`)", r"<code>\1</code>", text)
    return f'<p class="typed">{coded}</p>' if text else ""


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
    options = {"html": False, "breaks": True, "maxNesting": _DEEPEST}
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
