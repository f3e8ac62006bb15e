"""Gather an export's content, and redact it again, since the rules may have grown."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from cly.ingest.activity.calls import CallRow, Calls, Opened
from cly.ingest.activity.extractor import Call
from cly.ingest.activity.images import Image
from cly.ingest.activity.index import Activity
from cly.ingest.activity.overview import Subagent
from cly.ingest.activity.pasted import PastedImages
from cly.ingest.activity.subagents import subagent_messages
from cly.ingest.activity.wording import display, shortened, summary
from cly.ingest.pipeline.scrubbing import redacted_facts
from cly.ingest.redaction import Redactor
from cly.publish.conversation import all_turns
from cly.publish.subagents import Delegation, delegations
from cly.store.model import Entry, Message

CALL_LETTERS = 20_000
# Text is cut only after redaction, as half of a secret would match no rule.
_REDACTED_LETTERS = 10 * CALL_LETTERS


class Contents(NamedTuple):
    """This says what an export holds beside the prose."""

    tools: bool
    images: bool


class Passage(NamedTuple):
    position: int
    message: Message
    calls: Iterator[tuple[CallRow, Opened]]
    images: Iterator[Image]


class Material:
    """A session is read as it is written out, so its length costs no memory."""

    def __init__(
        self,
        activity: Activity,
        entry: Entry,
        redactor: Redactor,
        contents: Contents,
        image_counts: Counter[str],
    ) -> None:
        """`image_counts` gains each image that is given out, under the session's name."""
        self._image_counts = image_counts
        self._library, self._entry, self._clean = activity.library, entry, redactor.text
        if any(contents):
            activity.update_one(entry)
        self._calls = Calls(activity, entry) if contents.tools else None
        self._images = PastedImages(activity, entry) if contents.images else None
        self.name, self.has_tools = entry.name, contents.tools
        self.subagents: list[Delegation] = []
        if self._calls and (overview := activity.overview(entry)):
            self.subagents = delegations(
                overview.subagents, self._calls, self._clean, self._prompt_title
            )
        self.session = replace(
            redacted_facts(entry.session, redactor),
            title=self._title(entry.session.title, next(self._library.messages(entry), None)),
        )

    def passages(self, subagent: str | None = None) -> Iterator[Passage]:
        for turn in all_turns(self._messages(subagent), self._calls, subagent):
            message = replace(turn.message, content=self._clean(turn.message.content))
            yield Passage(
                turn.position,
                message,
                map(self._opened, turn.calls),
                self._pasted(turn.message, subagent),
            )

    def started_by(self, call: CallRow) -> list[Delegation]:
        return [each for each in self.subagents if any(own.key == call.key for own in each.calls)]

    def _prompt_title(self, subagent: Subagent) -> str:
        return self._title(subagent.title, next(self._messages(subagent.name), None))

    def _pasted(self, message: Message, subagent: str | None) -> Iterator[Image]:
        if self._images:
            for key in self._images.keys(message, subagent):
                self._image_counts[self.name] += 1
                yield self._images.open(key)

    def _messages(self, subagent: str | None) -> Iterator[Message]:
        if subagent:
            return subagent_messages(self._library, self._entry, subagent)
        return self._library.messages(self._entry)

    def _title(self, title: str, first: Message | None) -> str:
        """Return the title without secrets.

        A title that is the cut start of the first prompt is cut again from its clean text.
        """
        prompt = first.content[:_REDACTED_LETTERS] if first else ""
        clean = self._clean(prompt)
        if clean != prompt and " ".join(prompt.split()).startswith(title.rstrip("…")):
            return " ".join(clean.split())[: len(title)]
        return self._clean(title)

    def _opened(self, row: CallRow) -> tuple[CallRow, Opened]:
        """Redact a call as it was made, then once more as it is shown."""
        assert self._calls
        whole = self._calls.open(row, _REDACTED_LETTERS)
        given, brief = whole.input, row.summary
        if (call := self._calls.call(row)) and (clean := self._clean_call(call)) != call:
            given = display(clean)[0][:_REDACTED_LETTERS]
            brief = summary(clean, self._entry.session.directory)
        shown, output = self._clean(given), whole.output and self._clean(whole.output)
        brief = self._clean(brief) if shown == given else shortened(shown)
        is_cut = max(len(shown), len(output or "")) > CALL_LETTERS
        opened = Opened(
            shown[:CALL_LETTERS], whole.language, output and output[:CALL_LETTERS], is_cut
        )
        return replace(row, name=self._clean(row.name), summary=brief), opened

    def _clean_call(self, call: Call) -> Call:
        return replace(
            call,
            arguments=self._clean_value(call.arguments),
            command=call.command and self._clean(call.command),
            edits=tuple(map(self._clean, call.edits)),
        )

    def _clean_value(self, value: object) -> object:
        if isinstance(value, dict):
            return {key: self._clean_value(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [self._clean_value(inner) for inner in value]
        return self._clean(value) if isinstance(value, str) else value
