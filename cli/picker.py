"""Run the full-screen picker that bare `cly` and `cly recover` share: type, move, press Enter."""

import gc
import sys
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.layout import BufferControl, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.layout.processors import BeforeInput
from prompt_toolkit.output.defaults import create_output
from prompt_toolkit.utils import get_cwidth

from cly.cli.choices import Choices, Row
from cly.cli.text import Line, Span, Styled, escape_controls, one_line

T = TypeVar("T")

_STYLES = {"dim": "ansibrightblack", "bold": "bold", "match": "bold ansiyellow"}
_CHROME_LINES = 3  # the query, the rule above the preview, and the keys
_MARK_WIDTH = 6
_PAUSE_SECONDS = 0.15  # in typing, before the prose is searched


class Picker:
    """A picker lets the user choose rows. Previews and searches run on a thread of its own."""

    def __init__(
        self,
        choices: Choices,
        *,
        widths: Sequence[int],
        action: str,
        preview: Callable[[int], Sequence[Line]],
        search: Callable[[str], Collection[int]] | None = None,
        close: Callable[[], object] | None = None,
    ) -> None:
        """`widths` has one number for each cell; cells of width 0 share what is left."""
        self._choices, self._widths, self._action = choices, widths, action
        self._preview, self._search, self._close = preview, search, close
        self._worker = ThreadPoolExecutor(1)
        self._pending: dict[str, Future[None]] = {}
        self._previewed: int | None = None
        self._preview_lines: Sequence[Line] = ()
        self._top = 0
        self._query = Buffer(multiline=False, on_text_changed=self._query_changed)
        self._app: Application[list[int]] = Application(
            self._layout(),
            key_bindings=self._keys(),
            full_screen=True,
            output=create_output(sys.stderr),
            before_render=self._follow_cursor,
            max_render_postpone_time=None,
        )
        self._app.ttimeoutlen = 0.05

    def run(self) -> list[int]:
        """Return the indexes of the chosen rows, or none if the user left."""
        gc.freeze()  # A collection over ten thousand rows would hold up a key.
        try:
            return self._app.run()
        except EOFError:
            return []
        finally:
            for future in self._pending.values():
                future.cancel()
            if self._close:
                self._worker.submit(self._close)
            self._worker.shutdown()

    def _layout(self) -> Layout:
        prompt = BufferControl(self._query, [BeforeInput("search: ", "bold")])
        return Layout(
            HSplit(
                [
                    Window(prompt, height=1),
                    Window(FormattedTextControl(self._rows), height=self._list_height),
                    Window(char="─", height=1, style=_STYLES["dim"]),
                    Window(FormattedTextControl(self._preview_text), wrap_lines=True),
                    Window(FormattedTextControl(self._footer), height=1),
                ]
            )
        )

    def _keys(self) -> KeyBindings:
        keys, choices = KeyBindings(), self._choices

        def bind(names: str, act: Callable[[], None], **options: Any) -> None:
            for name in names.split():
                keys.add(name, **options)(lambda _: act())

        bind("up c-p", lambda: choices.move(-1))
        bind("down c-n", lambda: choices.move(1))
        bind("pageup", lambda: choices.move(-self._list_height()))
        bind("pagedown", lambda: choices.move(self._list_height()))
        bind("enter", self._accept)
        bind("escape c-c c-d c-g", lambda: self._app.exit(result=[]), eager=True)
        if choices.marked is not None:
            bind("tab", choices.toggle)
            bind("space", choices.toggle, filter=Condition(lambda: not self._query.text))
            bind("c-a", choices.toggle_all)
        return keys

    def _accept(self) -> None:
        if self._choices.marked is not None or self._choices.chosen():
            self._app.exit(result=self._choices.chosen())

    def _query_changed(self, _: Buffer) -> None:
        self._choices.narrow(self._query.text)
        if self._app.loop:
            self._app.loop.call_later(_PAUSE_SECONDS, self._search_for, self._query.text)

    def _search_for(self, query: str) -> None:
        if (search := self._search) and query.strip() and query == self._query.text:
            self._later("search", lambda: search(query), lambda found: self._widen(query, found))

    def _widen(self, query: str, found: Collection[int]) -> None:
        if query == self._query.text:
            self._choices.widen(found)

    def _follow_cursor(self, _: object) -> None:
        index = self._choices.current
        if index != self._previewed:
            self._previewed, self._preview_lines = index, ()
            if index is not None:
                self._later("preview", lambda: self._preview(index), partial(self._show, index))

    def _show(self, index: int, lines: Sequence[Line]) -> None:
        if index == self._previewed:
            self._preview_lines = lines

    def _later(self, kind: str, work: Callable[[], T], use: Callable[[T], None]) -> None:
        """Replace the waiting job of this kind; its result is used on the screen's thread."""

        def job() -> None:
            result = work()
            if loop := self._app.loop:
                loop.call_soon_threadsafe(use, result)
                loop.call_soon_threadsafe(self._app.invalidate)

        if kind in self._pending:
            self._pending[kind].cancel()
        self._pending[kind] = self._worker.submit(job)

    def _list_height(self) -> int:
        room = self._app.output.get_size().rows - _CHROME_LINES
        return max(1, min(len(self._choices.rows), room * 3 // 5))

    def _rows(self) -> StyleAndTextTuples:
        choices, height = self._choices, self._list_height()
        self._top = min(max(self._top, choices.cursor - height + 1), choices.cursor)
        room = self._app.output.get_size().columns - _MARK_WIDTH
        room -= sum(self._widths) + 2 * len(self._widths)
        widths = [width or max(8, room // self._widths.count(0)) for width in self._widths]
        text: StyleAndTextTuples = []
        for index in choices.shown[self._top : self._top + height]:
            text += self._row(index, choices.rows[index], widths)
        return text or [(_STYLES["dim"], "  Nothing matches.")]

    def _row(self, index: int, row: Row, widths: Sequence[int]) -> StyleAndTextTuples:
        is_current, marked = index == self._choices.current, self._choices.marked
        box = "" if marked is None else "[x] " if index in marked else "[ ] "
        text: StyleAndTextTuples = [("bold", ("> " if is_current else "  ") + box)]
        for cell, width in zip(row.cells(), widths, strict=True):
            style, content = _fragment(cell)
            text.append(("reverse" if is_current else style, _fit(content, width) + "  "))
        return [*text, ("", "\n")]

    def _preview_text(self) -> StyleAndTextTuples:
        text: StyleAndTextTuples = []
        for line in self._preview_lines[: self._app.output.get_size().rows]:
            text += [*map(_fragment, line if isinstance(line, list) else [line]), ("", "\n")]
        return text

    def _footer(self) -> StyleAndTextTuples:
        choices = self._choices
        parts = [f"{len(choices.shown):,}/{len(choices.rows):,}", f"Enter {self._action}"]
        if choices.marked is not None:
            parts[1:] = [f"{parts[1]} {len(choices.marked)} selected", "Tab select", "Ctrl-A all"]
        return [(_STYLES["dim"], "   ".join([*parts, "Esc quit"]))]


def _fragment(span: Span) -> tuple[str, str]:
    # Text goes in as a literal fragment, never through prompt_toolkit's HTML or ANSI parsers.
    text, style = span if isinstance(span, Styled) else (span, "")
    return _STYLES.get(style, style and f"ansi{style}"), escape_controls(text).replace("\t", "    ")


def _fit(text: str, width: int) -> str:
    text = one_line(text, width)
    while get_cwidth(text) > width:
        text = text[:-2] + "…"
    return text + " " * (width - get_cwidth(text))
