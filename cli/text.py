"""Render lines for a terminal.

Every character passes through `render`, so none can act as a control.
"""

import os
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cly.store.system.text import count as count

_CODES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36"}
_CODES |= {"match": "1;33"}
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Styled(NamedTuple):
    text: str
    style: str  # bold, dim, red, green, yellow, cyan or match


Span = str | Styled
Line = Span | list[Span]


def escape_controls(text: str) -> str:
    """Spell out control characters, apart from newline and tab."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def render(line: Line, *, colour: bool) -> str:
    if isinstance(line, str):
        return escape_controls(line)
    if isinstance(line, Styled):
        text = escape_controls(line.text)
        return f"\x1b[{_CODES[line.style]}m{text}\x1b[0m" if colour else text
    return "".join(render(span, colour=colour) for span in line)


def table(
    header: Sequence[str], rows: Iterable[Sequence[Span]], right_from: int | None = None
) -> list[Line]:
    """Yield aligned columns, a line for each row. Those from `right_from` on hold numbers."""
    cells = [[Styled(title, "dim") for title in header], *rows]
    texts = [[one_line(render(cell, colour=False)) for cell in row] for row in cells]
    widths = [max(map(_width, column)) for column in zip(*texts, strict=True)]
    lines: list[Line] = []
    for row, row_texts in zip(cells, texts, strict=True):
        line: list[Span] = []
        for column, (cell, text, width) in enumerate(zip(row, row_texts, widths, strict=True)):
            if right_from is not None and column >= right_from:
                text = text.rjust(width)
            line.append(Styled(text, cell.style) if isinstance(cell, Styled) else text)
            line.append(" " * (width - _width(text) + 2))
        lines.append(line[:-1])
    return lines


def labelled(label: str, style: str, what: object) -> Line:
    return [Styled(f"{label}: ", style), str(what)]


def one_line(text: str, limit: int | None = None) -> str:
    flat = " ".join(text.split())
    return flat if limit is None or len(flat) <= limit else flat[: limit - 1] + "…"


def size(number: float) -> str:
    for unit in ("B", "KB", "MB", "GB"):
        if number < 1000 or unit == "GB":
            break
        number /= 1000
    return f"{number:.0f} B" if unit == "B" else f"{number:.1f} {unit}"


def local_time(stored: str | None) -> str:
    from datetime import datetime

    try:
        return f"{datetime.fromisoformat(stored or '').astimezone():%Y-%m-%d %H:%M}"
    except (ValueError, OverflowError, OSError):
        return "-"


def short_path(path: str | None) -> str:
    home = os.path.expanduser("~").rstrip(os.sep)
    if path and home and f"{path}{os.sep}".startswith(home + os.sep):
        return "~" + path[len(home) :]
    return path or "-"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(letter) in "WF" for letter in text)
    return len(text) + wide - sum(unicodedata.combining(letter) > 0 for letter in text)
