"""A tool call as text: one line for a list, and all of its arguments."""

import re

import msgspec

from cly.ingest.activity.extractor import Call
from cly.ingest.activity.values import patch_of, word
from cly.store.system.unicode_paths import unicode_forms

_SUMMARY_LETTERS = 200
_TERMINAL_CODES = re.compile(  # colours and movement; titles and links; character sets
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[()][0B])"
)
_TELLING = ("pattern", "query", "url", "file_path", "filePath", "path", "description", "message")


def summary(call: Call, directory: str | None) -> str:
    telling = (word(call.arguments, key) for key in _TELLING)
    text = call.command or ", ".join(call.edits) or next(filter(None, telling), "")
    if directory and not call.command:
        for form in unicode_forms(directory):
            text = text.replace(form.rstrip("/") + "/", "")
    return shortened(text or arguments_text(call))


def shortened(text: str) -> str:
    text = " ".join(text[: 4 * _SUMMARY_LETTERS].split())
    return text if len(text) <= _SUMMARY_LETTERS else text[: _SUMMARY_LETTERS - 1] + "…"


def arguments_text(call: Call) -> str:
    """Strings stand as they are, not in JSON's escapes, so that they can be read and searched."""
    if not isinstance(call.arguments, dict):
        return "" if call.arguments is None else _plain(call.arguments)
    values = ((key, _plain(value)) for key, value in call.arguments.items())
    return "\n".join(
        f"{key}:\n{text}" if "\n" in text else f"{key}: {text}" for key, text in values
    )


def display(call: Call) -> tuple[str, str]:
    """What best shows the call, and the language to highlight that as."""
    if call.command:
        return call.command, "bash"
    if call.edits and (patch := patch_of(call.arguments)):
        return patch, "diff"
    for keys in (("old_string", "new_string"), ("oldString", "newString"), ("old_str", "new_str")):
        old, new = (word(call.arguments, key) for key in keys)
        if call.edits and old:
            from difflib import unified_diff

            lines = unified_diff(old.splitlines(), new.splitlines(), n=len(old), lineterm="")
            return "\n".join(list(lines)[3:]), "diff"
    return arguments_text(call), ""


def without_terminal_codes(output: str) -> str:
    """Left in, they would split a word for the search, and a secret for redaction."""
    return _TERMINAL_CODES.sub("", output) if "\x1b" in output else output


def _plain(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
