"""What a person types, as an FTS5 expression in which no character is syntax."""

import re
import unicodedata
from functools import cache
from typing import NamedTuple

# Scripts that are written without spaces: Thai, Hangul, kana and Han.
_UNSPACED = "[\u0e01-\u0e30\u1100-\u11ff\u3005\u3041-\u3096\u30a1-\u30fa\u30fc-\u30ff"
_UNSPACED += "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9d\U00020000-\U0003134f]+"
_QUESTION_LETTERS = 7
_MOST_TERMS = 64
_FILLER = """a about again an and any are as at be been but by can could did do does for from had
has have how i if in into is it its me my of on or our should so that the their them then there
these they this those to us was we were what when where which who why will with would you your"""


class Term(NamedTuple):
    """Words that must stand next to each other."""

    words: tuple[str, ...]
    is_prefix: bool = False
    is_quoted: bool = False


def index_form(text: str) -> str:
    """The text with each unspaced run as overlapping pairs, which FTS5 can then find."""
    if text.isascii():
        return text
    return "\n".join(map(_line_form, _composed(text).split("\n")))


def parse_query(text: str) -> list[Term]:
    """Words, "quoted phrases" and prefixes with a star. Other punctuation separates."""
    terms = []
    for found in re.finditer(r'["“]([^"“”]*)["”](\*?)|[^\s"“”]+', _composed(text)):
        if words := tuple(re.findall(r"[^\W_]+", found[0])):
            terms.append(Term(words, found[0].endswith("*"), found[1] is not None))
    return terms[:_MOST_TERMS]


def all_of(terms: list[Term]) -> str:
    return " AND ".join(map(_phrase, terms))


def any_of(terms: list[Term]) -> str:
    """Quoted phrases stay required; one of the other terms is enough."""
    required = [_phrase(term) for term in terms if term.is_quoted]
    optional = " OR ".join(_phrase(term) for term in terms if not term.is_quoted)
    return " AND ".join([*required, f"({optional})"] if optional else required)


def loosened(terms: list[Term]) -> list[Term]:
    """For a question in plain words: no filler, and any ending. Empty for a single word."""
    loose: list[Term] = []
    for term in terms:
        word = term.words[0].lower()
        if term.is_quoted:
            loose.append(term)
        elif not word.isascii() and len(word) >= _QUESTION_LETTERS and _unspaced().search(word):
            tokens = index_form(" ".join(term.words)).split()
            loose += [Term((token,)) for token in tokens if len(token) > 1]
        elif len(term.words) > 1:
            loose.append(term)
        elif word not in _FILLER.split():
            stem = re.sub(r"(?<=\w{4})(ing|ed|es|s|e|y)$", "", word)
            loose.append(Term((stem,), term.is_prefix or len(stem) >= 4))
    return loose[:_MOST_TERMS] if len(terms) > 1 or len(loose) > 1 else []


def highlights(text: str, terms: list[Term]) -> list[tuple[int, int]]:
    """Where the terms stand in `text`, ignoring case and accents as the index does."""
    patterns = []
    for term in terms:
        words = [_folded(word) for word in term.words]
        start = r"(?<![^\W_])" if words[0][0] < "\u0e00" else ""
        end = "" if words[-1][-1] >= "\u0e00" else r"[^\W_]*" if term.is_prefix else r"(?![^\W_])"
        patterns.append(start + r"[\W_]*".join(map(re.escape, words)) + end)
    flags = re.ASCII if all(word.isascii() for term in terms for word in term.words) else 0
    return [found.span() for found in re.finditer("|".join(patterns), _folded(text), flags)]


def _phrase(term: Term) -> str:
    tokens = index_form(" ".join(term.words)).split()
    is_prefix = term.is_prefix
    if not term.words[-1].isascii() and (runs := _unspaced().findall(term.words[-1])):
        # In the text the run may go on, so its last letter is only the start of a pair.
        if term.words[-1].endswith(runs[-1]) and len(runs[-1]) > 1:
            tokens.pop()
        elif term.words[-1].endswith(runs[-1]):
            is_prefix = True
    return f'"{" ".join(tokens)}"' + ("*" if is_prefix else "")


def _line_form(line: str) -> str:
    """Line by line, because the pattern is slow and most lines can do without it."""
    if line.isascii():
        return line
    return _unspaced().sub(lambda run: f" {' '.join(_pairs(run[0]))} ", line)


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run))]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _folded(text: str) -> str:
    """Lower case without accents, letter for letter, so that positions carry over."""
    if text.isascii():
        return text.lower()
    plain = {
        ord(c): unicodedata.normalize("NFD", c)[0].lower()[0] for c in set(text) if c < "\u2000"
    }
    return text.translate(plain)


@cache
def _unspaced() -> re.Pattern[str]:
    return re.compile(_UNSPACED)
