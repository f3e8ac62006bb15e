"""Read the original cly's config file, which has lines such as `profile.work.bin=codex`."""

import re

from cly.store.errors import ConfigInvalid

_TELLING_LINE = r"(?im)^[ \t]*(profile\.[^=\n]+\.\w+|default|dir|flags)[ \t]*="
_BEFORE_COMMENT = r"""(?:"[^"]*"|'[^']*'|(?!\s#\s).)*"""
_TOML_TABLE = r"(?m)^[ \t]*\["


def is_line_config(text: str) -> bool:
    could_be = "=" in text and not text.startswith("[") and "\n[" not in text
    return could_be and bool(re.search(_TELLING_LINE, text)) and not re.search(_TOML_TABLE, text)


def parse_line_config(path: str, text: str) -> dict[str, dict[str, object]]:
    """Return the profiles in the shape of the table [profiles]. No other setting counts here."""
    settings: dict[str, dict[str, str]] = {}
    environments: dict[str, dict[str, str]] = {}
    unnamed: dict[str, str] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        plain = re.match(_BEFORE_COMMENT, line.replace("\xa0", " "))
        key, equals, value = (part.strip() for part in (plain[0] if plain else "").partition("="))
        if not equals:
            raise _invalid(path, number, "expected KEY=VALUE")
        head, _, rest = key.partition(".")
        name, _, field = rest.rpartition(".")
        if head.lower() != "profile":
            unnamed[key.lower()] = value
        elif not name:
            raise _invalid(path, number, "expected profile.NAME.KEY=VALUE")
        else:
            settings.setdefault(name, {})[field.lower()] = value
            if field.lower() == "env" and value:
                environments.setdefault(name, {}).update(_assignments(path, number, value))
    if unnamed.keys() & {"dir", "flags"}:  # The oldest files describe one profile, with no name.
        settings.setdefault("claude", unnamed)
    return {name: _table(fields, environments.get(name)) for name, fields in settings.items()}


def split_words(text: str) -> list[str]:
    """Split text as a shell does, except that a backslash stays, as in a Windows path."""
    import shlex

    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""
    try:
        return list(words)
    except ValueError:  # An apostrophe that closes nothing is text.
        return text.split()


def _table(fields: dict[str, str], env: dict[str, str] | None) -> dict[str, object]:
    table: dict[str, object] = {
        key: _unquoted(fields[key])
        for key in ("bin", "kind", "store", "dir")
        if fields.get(key, "").lower() not in ("", "none")
    }
    if fields.get("flags", "").lower() not in ("", "none"):
        table["flags"] = split_words(_unquoted(fields["flags"]))
    return table | {"env": env} if env else table


def _unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(r""""[^"]*"|'[^']*'""", value) else value


def _assignments(path: str, number: int, text: str) -> dict[str, str]:
    words = split_words(text)
    if not all(re.match(r"\w+=", word) for word in words):
        words = [text]  # One value with spaces in it.
    if not all(re.match(r"\w+=", word) for word in words):
        raise _invalid(path, number, "expected env=NAME=VALUE")
    return {name: value for name, _, value in (word.partition("=") for word in words)}


def _invalid(path: str, number: int, cause: str) -> ConfigInvalid:
    return ConfigInvalid(f"{path}, line {number}: {cause}.", hint="Correct that line.")
