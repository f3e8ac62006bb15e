"""Compare paths in either Unicode form: Finder writes `é` as two characters, agents as one."""

import os
from pathlib import PurePath
from unicodedata import normalize


def nfc(path: str) -> str:
    """Return the form in which paths are compared."""
    return normalize("NFC", path)


def unicode_forms(path: str) -> list[str]:
    """Return the path as it is, composed and decomposed, without repeats."""
    return list(dict.fromkeys([path, nfc(path), normalize("NFD", path)]))


def same_path(one: str | None, other: str | None) -> bool:
    return PurePath(nfc(one or "")) == PurePath(nfc(other or ""))


def as_on_disk(path: str) -> str:
    """Spell each part as the file system has it, since on Linux the two forms are two names."""
    if path.isascii() or os.path.lexists(path):
        return path
    found = ""
    for part in PurePath(path).parts:
        forms = [os.path.join(found, form) for form in unicode_forms(part)]
        found = next(filter(os.path.lexists, forms), forms[0])
    return found
