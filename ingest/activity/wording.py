"""Put a tool call into words: one line for a list, or all of its arguments."""

import re

import msgspec

from cly.ingest.activity.extractor import Call
from cly.ingest.activity.values import items, patch_of, word
from cly.store.system.unicode_paths import unicode_forms

_SUMMARY_LETTERS = 200
_TERMINAL_CODES = re.compile(  # colours and movement; titles and links; character sets
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b\n]*(?:\a|\x1b\\)|[()][0B])"
)
_REPLACEMENT_KEYS = (
    ("old_string", "new_string"),
    ("oldString", "newString"),
    ("old_str", "new_str"),
    ("oldText", "newText"),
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
    """Return a call's arguments as text.

    Strings stand as they are, not in JSON's escapes, so that they can be read and searched.
    """
    if not isinstance(call.arguments, dict):
        return "" if call.arguments is None else _plain(call.arguments)
    values = ((key, _plain(value)) for key, value in call.arguments.items())
    return "\n".join(
        f"{key}:\n{text}" if "\n" in text else f"{key}: {text}" for key, text in values
    )


def display(call: Call) -> tuple[str, str]:
    """Return what best shows the call, and the language to highlight that as."""
    if call.command:
        return call.command, "bash"
    if call.edits and (patch := patch_of(call.arguments)):
        return patch, "diff"
    replacements = [call.arguments, *items(call.arguments, "edits")] if call.edits else []
    pairs = [
        (word(each, old), word(each, new))
        for each in replacements
        for old, new in _REPLACEMENT_KEYS
        if word(each, old) or (each is not call.arguments and word(each, new))
    ]
    if pairs:
        heading = f"Index: {call.edits[0]}"
        return "\n".join([heading, *(line for pair in pairs for line in _hunk(*pair))]), "diff"
    return arguments_text(call), ""


def _hunk(old: str, new: str) -> list[str]:
    """Return one replacement as lines of a diff, with all of its text."""
    from difflib import unified_diff

    before, after = (text.split("\n") if text else [] for text in (old, new))
    if old == new:
        note = "@@ no visible change: at most a redacted secret differs @@"
        return [note, *(f"-{line}" for line in before), *(f"+{line}" for line in after)]
    return ["@@", *list(unified_diff(before, after, n=len(before), lineterm=""))[3:]]


def without_terminal_codes(output: str) -> str:
    """Remove terminal codes from a command's output.

    Left in, they would split a word for the search, and a secret for redaction.
    """
    return _TERMINAL_CODES.sub("", output) if "\x1b" in output else output


def _plain(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
