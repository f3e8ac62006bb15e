"""Turn what a person types into an FTS5 expression in which no character is syntax."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

# Scripts that are written without spaces: Thai, Hangul, kana and Han.
_UNSPACED = "[\u0e01-\u0e30\u1100-\u11ff\u3005\u3041-\u3096\u30a1-\u30fa\u30fc-\u30ff"
_UNSPACED += "\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9d\U00020000-\U0003134f]+"
# Latin, Greek and Cyrillic letters whose marks FTS5 may leave on, and Hebrew and Arabic vowels.
_VOWEL_POINTS = "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u064b-\u065f\u0670"
_MARKED = f"[\u00d8\u00f8\u0110-\u052f\u1f00-\u1fff{_VOWEL_POINTS}]+"
_STROKED = dict(zip("łøđħŧıς", "lodhtiσ", strict=True))  # Unicode does not decompose these.
_QUESTION_LETTERS = 7
_MOST_TERMS = 64
_SHORTEST_PREFIX = 3
_CONTRACTIONS = ("s", "d", "m", "ll", "re", "ve")
_STOP_WORDS = """a about again all also am an and any are as at be because been being both but by
can cannot could did do does doing each for from had has have having he her here hers herself him
himself his how i if in into is it its itself just me my myself nor of on or our ours ourselves
she should so some such than that the their theirs them themselves then there these they this
those to too us very was we were what when where which while who whom whose why will with would
you your yours yourself"""


class Term(NamedTuple):
    """This holds words that must stand next to each other."""

    words: tuple[str, ...]
    is_prefix: bool = False
    is_quoted: bool = False
    forms: tuple[str, ...] = ()  # the indexed words with the same stem, any of which will do

    @property
    def is_plain(self) -> bool:
        """Tell whether this is a word of a language, and not a phrase or an identifier."""
        word = self.words[0]
        is_word = word.isalpha() and (word[1:].islower() or word.isupper() or len(word) == 1)
        return is_word and len(self.words) == 1 and not self.is_quoted


def index_form(text: str) -> str:
    """Return the text without marks, and with each unspaced run as overlapping pairs."""
    if text.isascii():
        return text
    return "\n".join(map(_line_form, _composed(text).split("\n")))


def parse_query(text: str) -> list[Term]:
    """Return the words, "quoted phrases" and starred prefixes. Other punctuation separates."""
    terms = []
    text = _composed(text) if text.isascii() else re.sub(f"[{_VOWEL_POINTS}]", "", _composed(text))
    for found in re.finditer(r'["“]([^"“”]*)["”](\*?)|[^\s"“”]+', text):
        words, is_quoted = tuple(re.findall(r"[^\W_]+", found[0])), found[1] is not None
        if not is_quoted and re.search(rf"\w['’]({'|'.join(_CONTRACTIONS)})\W*$", found[0]):
            words = words[:-1]
        if words:
            terms.append(Term(words, found[0].endswith("*"), is_quoted))
    return terms[:_MOST_TERMS]


def half_typed(text: str) -> str:
    """Return a query that is still being typed, with its last word as a prefix."""
    last = (text.split() or [""])[-1]
    is_open = text[-1:].isalnum() and len(last) >= _SHORTEST_PREFIX and not _is_stop_word(last)
    return f"{text}*" if is_open else text


def key_terms(terms: list[Term]) -> list[Term]:
    """Return the terms without stop words, unless there are no others.

    A sentence in an unspaced script becomes its pairs of letters, each a term.
    """
    keys: list[Term] = []
    for term in terms:
        word = term.words[0]
        is_sentence = not word.isascii() and len(word) >= _QUESTION_LETTERS
        if is_sentence and not term.is_quoted and _unspaced().search(word):
            tokens = index_form(" ".join(term.words)).split()
            keys += [Term((token,)) for token in tokens if len(token) > 1]
        elif term.is_prefix or not (term.is_plain and _is_stop_word(word)):
            keys.append(term)
    return list(dict.fromkeys(keys or terms))[:_MOST_TERMS]


def expression(term: Term) -> str:
    """Return the FTS5 expression for a term in any of its forms."""
    own = folded(term.words[0])
    others = [form for form in term.forms if not (term.is_prefix and form.startswith(own))]
    return (
        "(" + " OR ".join([_phrase(term), *(f'"{form}"' for form in others if form != own)]) + ")"
    )


def all_of(terms: list[Term]) -> str:
    return " AND ".join(map(expression, terms))


def any_of(terms: list[Term]) -> str:
    """Return an expression that requires the quoted phrases, and one of the other terms."""
    required = [expression(term) for term in terms if term.is_quoted]
    optional = " OR ".join(expression(term) for term in terms if not term.is_quoted)
    return " AND ".join([*required, f"({optional})"] if optional else required)


def highlights(text: str, terms: list[Term]) -> list[tuple[int, int]]:
    """Return where the terms stand in `text`, ignoring case and marks as the index does."""
    return [found.span() for found in _marker(tuple(terms)).finditer(folded(text)) if found[0]]


def folded(text: str) -> str:
    """Return the text in lower case and without marks, letter for letter, so positions hold."""
    if text.isascii():
        return text.lower()
    return text.translate({ord(c): _plain(c) for c in set(text) if c < "\u2000"})


@lru_cache(16)
def _marker(terms: tuple[Term, ...]) -> re.Pattern[str]:
    patterns = []
    for term in terms:
        words = [folded(word) for word in term.words]
        start = r"(?<![^\W_])" if words[0][0] < "\u0e00" else ""
        end = "" if words[-1][-1] >= "\u0e00" else r"[^\W_]*" if term.is_prefix else r"(?![^\W_])"
        patterns.append(start + r"[\W_]*".join(map(_spelling, words)) + end)
    if forms := "|".join(_spelling(form) for term in terms for form in term.forms):
        patterns.append(rf"(?<![^\W_])(?:{forms})(?![^\W_])")
    flags = re.ASCII if all(word.isascii() for term in terms for word in term.words) else 0
    return re.compile("|".join(dict.fromkeys(patterns)), flags)


def _plain(letter: str) -> str:
    base = unicodedata.normalize("NFD", letter)[0] if not "\u0530" <= letter < "\u1e00" else letter
    return _STROKED.get(base.lower()[0], base.lower()[0])


def _spelling(word: str) -> str:
    points = f"[{_VOWEL_POINTS}]*" if "\u0590" <= word[0] < "\u0700" else ""
    return "".join(re.escape(letter) + points for letter in word)


def _is_stop_word(word: str) -> bool:
    """Tell whether a word says little. One in capitals, as in SQL, is meant."""
    return word.lower() in _STOP_WORDS.split() and not (word.isupper() and len(word) > 1)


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
    """Return one line's index form. The patterns are slow, and most lines can do without."""
    if line.isascii():
        return line
    line = re.sub(_MARKED, lambda run: _unmarked(run[0]), line)
    return _unspaced().sub(lambda run: f" {' '.join(_pairs(run[0]))} ", line)


def _pairs(run: str) -> list[str]:
    return [run[at : at + 2] for at in range(len(run))]


def _composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


@lru_cache(4096)
def _unmarked(run: str) -> str:
    return folded(re.sub(f"[{_VOWEL_POINTS}]", "", run))


@cache
def _unspaced() -> re.Pattern[str]:
    return re.compile(_UNSPACED)
