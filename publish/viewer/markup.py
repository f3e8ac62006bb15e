"""Render transcript text as HTML in which nothing can run or be fetched."""

import re
import threading
from collections.abc import Iterable, Sequence
from functools import cache
from urllib.parse import unquote

from linkify_it import LinkifyIt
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
_WEB = re.compile(r"https?://|mailto:", re.IGNORECASE)
# An address with no scheme, or with what only looks like one: `C:\\db.py`, `db.py:12`.
_FILE = re.compile(r"file:|vscode://file/|(?![a-z][a-z0-9+-]+:(?!\d))", re.IGNORECASE)
_TASK = re.compile(r"\[([ xX])\] ")
_PARSING = threading.Lock()  # The finder of bare addresses keeps state between its calls.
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
    tokens = _parse(text) if len(text) <= _MARKDOWN_LETTERS else None
    if tokens is None or any(token.level >= _DEEPEST - 1 for token in tokens):
        return Markup('<pre class="plain">{}</pre>').format(text)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def as_typed(text: str) -> Markup:
    """Render typed text with only its code marked up.

    As Markdown, a pasted log would lose its stars and indentation.
    """
    lines, pieces, shown = re.split(r"\r\n?|\n", text), [], 0
    has_fence = "```" in text and len(text) <= _MARKDOWN_LETTERS
    for token in _parse(text) if has_fence else ():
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


def marked(text: str, spans: Iterable[tuple[int, int]], best: int = -1) -> Markup:
    pieces, shown = [], 0
    for number, (start, end) in enumerate(spans):
        mark = '<mark class="best">' if number == best else "<mark>"
        pieces.append(f"{escape(text[shown:start])}{mark}{escape(text[start:end])}</mark>")
        shown = end
    return Markup("".join([*pieces, escape(text[shown:])]))


def _typed_lines(lines: list[str]) -> str:
    text = "\n".join(lines).strip("\n")
    pieces = re.split(r"(?<!`)`([^`\n]+)`(?!`)", text)
    pieces[::2] = map(_linked, pieces[::2])
    pieces[1::2] = (f"<code>{escape(code)}</code>" for code in pieces[1::2])
    return f'<p class="typed">{"".join(pieces)}</p>' if text else ""


def _linked(text: str) -> str:
    """Return plain text in which addresses on the web are links."""
    with _PARSING:
        has_links = "://" in text and len(text) <= _MARKDOWN_LETTERS
        found = (has_links and _addresses().match(text)) or ()
    pieces, shown = [], 0
    link = Markup('<a href="{0}" rel="noopener noreferrer" target="_blank">{0}</a>')
    for match in found:
        if _WEB.match(match.raw):
            pieces += [escape(text[shown : match.index]), link.format(match.raw)]
            shown = match.last_index
    return "".join([*pieces, escape(text[shown:])])


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


@cache
def _class_of(kind: _TokenType) -> str:
    return _CLASSES.get(kind) or (_class_of(kind.parent) if kind.parent else "")


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Accept links to the web and to files. Any other stays as it was written, as text."""
        return bool(_WEB.match(url) or _FILE.match(url))


def _parse(text: str) -> list[Token]:
    with _PARSING:
        return _parser().parse(text)


@cache
def _addresses() -> LinkifyIt:
    """Return what finds bare addresses. Without a scheme, `setup.py` would pass for one."""
    return LinkifyIt({"//": None, "ftp:": None}, {"fuzzy_link": False, "fuzzy_email": False})


@cache
def _parser() -> MarkdownIt:
    options = {"html": False, "breaks": True, "maxNesting": _DEEPEST}
    parser = _Parser("js-default", options | {"linkify": True, "inline_definitions": True})
    parser.linkify = _addresses()
    parser.core.ruler.push("tasks", _find_tasks)
    parser.add_render_rule("definition", _definition)
    parser.core.ruler.push("harmless", _make_harmless)
    parser.add_render_rule("fence", _fence)
    parser.add_render_rule("image", _image)
    return parser


def _make_harmless(state: StateCore) -> None:
    for block in state.tokens:
        # The content security policy forbids the style attribute that aligns a table's cell.
        if style := block.attrs.pop("style", None):
            block.attrs["class"] = str(style).partition(":")[2]
        tag = "a"
        for token in block.children or ():
            if token.type == "link_open":
                address = str(token.attrs["href"])
                if _WEB.match(address):
                    tag = "a"
                    token.attrs |= {"rel": "noopener noreferrer", "target": "_blank"}
                else:  # A file is only named: no page may open one.
                    tag = "span"
                    token.attrs = {"class": "file", "title": unquote(address), "tabindex": "0"}
            if token.type in ("link_open", "link_close"):
                token.tag = tag


def _find_tasks(state: StateCore) -> None:
    for item, block in zip(state.tokens, state.tokens[2:], strict=False):
        is_item = item.type == "list_item_open" and block.type == "inline"
        if (
            is_item
            and block.children
            and (task := _TASK.match(block.children[0].content))
            and _TASK.match(block.content)
        ):
            box = Token("task", "input", 0, attrs={"type": "checkbox", "disabled": ""})
            box.attrs |= {} if task[1] == " " else {"checked": ""}
            block.children[0].content = block.children[0].content[3:]
            block.children.insert(0, box)
            item.attrs["class"] = "task"


def _definition(renderer: object, tokens: Sequence[Token], at: int, *context: object) -> str:
    """Show what only looks like a link's definition, such as `[error]: db.py`."""
    label, address, title = (tokens[at].meta[key] for key in ("label", "url", "title"))
    text = f"[{label}]: {unquote(address)} {title}".strip()
    return "" if _WEB.match(address) else f"<p>{escape(text)}</p>\n"


def _fence(renderer: object, tokens: Sequence[Token], at: int, *context: object) -> str:
    language = next(iter(tokens[at].info.split()), "")
    return f"<pre><code>{highlighted(tokens[at].content, language)}</code></pre>\n"


def _image(renderer: object, tokens: Sequence[Token], at: int, *context: object) -> str:
    text = f"[image: {tokens[at].content}] {tokens[at].attrs.get('src', '')}"
    return f'<span class="image">{escape(text)}</span>'
