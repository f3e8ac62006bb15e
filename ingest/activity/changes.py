"""Work out the lines that a tool call added to a file and removed from it."""

import re
from collections.abc import Iterable, Iterator

from msgspec import Struct

from cly.ingest.activity import shell
from cly.ingest.activity.extractor import Call
from cly.ingest.activity.line_keys import GAP, bare_lines, keys_of, length_of
from cly.ingest.activity.values import decoded, dig, items, patch_of, word

# A line this long is seldom the same as another by chance.
TELLING_LENGTH = 10
_REPLACEMENTS = (
    ("old_string", "new_string"),
    ("oldString", "newString"),
    ("old_str", "new_str"),
    ("oldText", "newText"),
    ("old", "new"),
)
_CONTENTS = ("content", "file_text", "new_source")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+?)\r?$", re.MULTILINE)
_MOVED = re.compile(r"^\*\*\* Move to: (.+?)\r?$", re.MULTILINE)
_FRAGMENT_LENGTHS = range(6, 200)


class Change(Struct):
    """This says what one call did to one file, as keys of lines."""

    path: str  # empty for code that a plan proposes
    added: list[int] = []
    removed: list[int] = []
    # The call gave the whole file, so some of its lines may have been there before.
    is_whole: bool = False
    # Bare text that may be only a part of its line, because a replacement began or ended there.
    fragments: list[bytes] = []

    def replace(self, old_text: str, new_text: str) -> None:
        """Add a replacement, leaving out the lines that it keeps."""
        old, new = keys_of(old_text), keys_of(new_text)
        # Where both ends agree, the new lines were appended unless all the old ones follow them.
        is_prepended = new[len(new) - len(old) :] == old != new[: len(old)]
        start = 0 if is_prepended else _shared_start(old, new)
        end = _shared_start(old[start:][::-1], new[start:][::-1])
        old, new = old[start : len(old) - end], new[start : len(new) - end]
        kept = {key for key in set(old).intersection(new) if length_of(key) >= TELLING_LENGTH}
        for side, keys in ((self.added, new), (self.removed, old)):
            side += [*(GAP if key in kept else key for key in keys), GAP] if keys else []


def changes_of(call: Call) -> list[Change]:
    if call.command:
        return list(_by_command(call.command))
    if not call.edits:
        return _planned(call.arguments)
    if _PATCHED_FILE.search(patch := patch_of(call.arguments)):
        return list(_by_patch(patch))
    change, arguments = Change(call.edits[0]), call.arguments
    edit = decoded(dig(arguments, "edit"))
    for each in (arguments, edit, *items(arguments, "edits"), *items(arguments, "edit")):
        for old_key, new_key in _REPLACEMENTS:
            old, new = word(each, old_key), word(each, new_key)
            if old or new:
                change.replace(old, new)
                lines = bare_lines(new)
                ends = {lines[0], lines[-1]}.difference(bare_lines(old))
                change.fragments += sorted(end for end in ends if len(end) in _FRAGMENT_LENGTHS)
    for content in filter(None, (word(arguments, key) for key in _CONTENTS)):
        change.added, change.is_whole = keys_of(content), True
    return [change]


def change_by_diff(path: str, lines: Iterable[str]) -> Change:
    """Read the lines of a unified diff, or of one file's part of an `apply_patch` call."""
    change = Change(path)
    sides: dict[str, list[str]] = {"-": [], "+": []}
    for line in (*lines, ""):
        if line[:1] in sides and not line.startswith(("--- ", "+++ ")):
            sides[line[0]].append(line[1:])
        elif any(sides.values()) and not line.startswith("\\"):
            change.replace("\n".join(sides["-"]), "\n".join(sides["+"]))
            sides = {"-": [], "+": []}
    return change


def _shared_start(old: list[int], new: list[int]) -> int:
    differences = (at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differences, min(len(old), len(new)))


def _planned(arguments: object) -> list[Change]:
    """Return the fenced code in a plan, a ticket or a task for a subagent."""
    texts = map(word, arguments.values()) if isinstance(arguments, dict) else ()
    blocks = (block for text in texts if "```" in text for block in text.split("```")[1::2])
    keys = [key for block in blocks for key in (*keys_of(block.partition("\n")[2]), GAP)]
    return [Change("", keys)]


def _by_patch(patch: str) -> Iterator[Change]:
    _, *parts = _PATCHED_FILE.split(patch.partition("\n*** End Patch")[0])
    for path, body in zip(parts[::2], parts[1::2], strict=True):
        moved = _MOVED.search(body)
        yield change_by_diff(moved[1] if moved else path, body.split("\n"))


def _by_command(command: str) -> Iterator[Change]:
    if "apply_patch" in command:
        yield from _by_patch(command)
    for path, text, is_whole in shell.written_texts(command):
        yield Change(path, keys_of(text), is_whole=is_whole)
