"""Tell what a generator made from what a person wrote, by how much of it can be read."""

import re
from itertools import pairwise

# Each letter, with the letters that commonly follow it in English and in the names of code.
_FOLLOWERS = b"""
    a:bcdfgiklmnprstuvwxy b:aceijlorsuy c:acefhiklorstu d:abdeilorsuy e:abcdefgilmnopqrstvwxy
    f:aefgilorstuy g:aehilnorsu h:aeiort i:abcdefgklmnoprstvxz j:eosuw k:einsw l:adefilopstuy
    m:abeimopsu n:acdefgiklnopstuvy o:abcdefgiklmnoprstuvw p:aeiloprstuwy q:u
    r:acdefgiklmnoprstuvwy s:acehiklmnopstuwy t:acdefhilmoprstuwxy u:abcdefgilmnprst v:aeio
    w:adehinorst x:aceipt y:inopst z:e
"""
_COMMON_PAIRS = {(row[0], letter) for row in _FOLLOWERS.split() for letter in row[2:]}
_SYLLABLES = re.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_JUDGED_BYTES = 128
# A reference to a value, a path, a call, or a value that someone has hidden.
_WRITTEN = re.compile(
    rb"[^!-~]|\$\{\w+(?:[:.}\[-]|\Z)|\{\{.*\}\}|\{[\w.]+\}\Z|%\(\w+\)|\[REDACTED|\.\.\.|\*\*\*"
    rb"|xxxx|XXXX|://|\\[xu][0-9a-fA-F]{2}|\A(?:\$[A-Z_0-9]+\Z|<[\w-]+>\Z|(?:~|\.\.?|/[a-z_.-]{3,})/"
    rb"|0x[0-9A-Fa-f]{1,16}\Z|[\w.]+\([\w.,]*\)[,;]?\Z|[a-z_]+(?:\.\w{1,16})+\Z"
    rb"|[\w.]+\([a-z_]{2}[a-z_0-9.]*\Z)"
)


def looks_generated(value: bytes, shortest: int) -> bool:
    """Return whether the value is varied and mostly unreadable, with or without digits."""
    value = value[:_JUDGED_BYTES]
    if len(value) < shortest or len(set(value)) < min(len(value) * 0.55, 10):
        return False
    letters, digits = len(re.findall(rb"[A-Za-z]", value)), len(re.findall(rb"\d", value))
    has_one_case = value.islower() or value.isupper()
    if not letters or _WRITTEN.search(value) or (has_one_case and not digits and letters < 14):
        return False
    readable = sum(len(word) for word in _SYLLABLES.findall(value) if _is_word(word.lower()))
    signs = len(re.findall(rb"[^\w.:/()\[\],-]", value))
    return readable * 2 < letters + digits + signs


def _is_word(letters: bytes) -> bool:
    rare = sum(pair not in _COMMON_PAIRS for pair in pairwise(letters))
    return len(letters) >= 3 and rare <= len(letters) // 6
