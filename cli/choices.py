"""Keep the picker's state apart from the screen: rows, the filter, the cursor and the marks."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from cly.cli.text import Span


class Row(NamedTuple):
    words: str  # what typing is matched against
    cells: Callable[[], Sequence[Span]]  # called only for rows on the screen


class Choices:
    def __init__(self, rows: Sequence[Row], marked: Iterable[int] | None = None) -> None:
        """With `marked`, several rows can be chosen, and those rows are chosen at first."""
        self.rows = rows
        self.marked = None if marked is None else set(marked)
        self.shown = list(range(len(rows)))
        self.cursor = 0
        self._words = [row.words.casefold() for row in rows]

    @property
    def current(self) -> int | None:
        return self.shown[self.cursor] if self.shown else None

    def narrow(self, query: str) -> None:
        """Show the rows that hold every word of the query."""
        shown, words = list(range(len(self.rows))), self._words
        for word in query.casefold().split():
            shown = [index for index in shown if word in words[index]]
        self.shown, self.cursor = shown, 0

    def widen(self, found: Collection[int]) -> None:
        """Show these too, in their order and below the rest, so nothing moves under the cursor."""
        self.shown = list(dict.fromkeys([*self.shown, *found]))

    def move(self, step: int) -> None:
        self.cursor = max(0, min(self.cursor + step, len(self.shown) - 1))

    def toggle(self) -> None:
        if self.marked is not None and self.current is not None:
            self.marked ^= {self.current}
            self.move(1)

    def toggle_all(self) -> None:
        if self.marked is not None:
            shown = set(self.shown)
            self.marked = self.marked - shown if shown <= self.marked else self.marked | shown

    def chosen(self) -> list[int]:
        if self.marked is not None:
            return sorted(self.marked)
        return [] if self.current is None else [self.current]
