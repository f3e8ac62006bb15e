"""Catch up with a model: decide on the calls, then make them, committing each result."""

import gc
import os
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

import msgspec

from cly.publish.pending import conversations, pending
from cly.publish.review import prompts
from cly.publish.review.batches import LEAST_ROOM, Part, batches
from cly.publish.review.coverage import Stretch, remainder
from cly.publish.review.model import Model
from cly.publish.review.packet import write_packet
from cly.publish.review.tasks import Task
from cly.store.config.locations import state_home
from cly.store.errors import ClyError, UsageError
from cly.store.filters import Filter
from cly.store.library import Library
from cly.store.model import Entry
from cly.store.system.locks import locked
from cly.store.system.progress import Progress, no_progress
from cly.store.tree.receipts import Kind, Receipts, write_receipt
from cly.store.tree.reviews import (
    REVIEWS,
    Reviews,
    Sources,
    Span,
    Suffix,
    packet_path,
    refresh_copies,
    write_review,
)

# What a batch's answer may be asked to stay under, so that the reconciliation fits.
_SHORTEST_ANSWER, _LONGEST_ANSWER = 1000, 20_000


class CatchUpOptions(msgspec.Struct, frozen=True, kw_only=True):
    which: Filter = Filter()
    batch_bytes: int
    fresh: bool = False  # use no earlier batch result


class Call(msgspec.Struct, frozen=True):
    sessions: int
    bytes: int


class Work(NamedTuple):
    """This says what a catch-up is going to send."""

    entries: list[Entry]  # the oldest first
    unread: list[Stretch]
    finished: list[str]  # batch results from earlier runs
    calls: list[Call]
    frame: prompts.Frame
    room: int
    earlier: str | None  # the plan that was already made from exactly these results

    @property
    def reconciles(self) -> bool:
        return len(self.calls) + len(self.finished) > 1 and not self.earlier


def only_catch_up() -> AbstractContextManager[None]:
    """Return the lock that lets one catch-up run at a time.

    Two at once would send the same batches. The library stays free during the calls.
    """
    busy = ClyError("Another catch-up is running.", hint="Wait until it has ended.", code="busy")
    return locked(os.path.join(state_home(), "catch-up.lock"), wait=0, busy=busy)


class CatchUp:
    def __init__(self, library: Library, task: Task, model: Model, request: CatchUpOptions) -> None:
        self._library = library
        self._task = task
        self._model = model
        self._request = request
        self._label = f"{task.awaits} by {model.name}"

    def decide(self) -> Work:
        """Decide what to send, without sending or writing anything.

        The prose is read to measure it, one batch at a time.
        """
        library, request, filing = self._library, self._request, self._task.is_filing
        widest = prompts.batch_frame(filing=filing, most_characters=_LONGEST_ANSWER).size
        room = request.batch_bytes - widest
        if room < LEAST_ROOM:
            raise UsageError(f"--batch-bytes must be at least {widest + LEAST_ROOM}.")
        done = Receipts(library, self._task.awaits)
        entries = done.pending(conversations(library, request.which))[::-1]
        finished, unread = remainder(library, entries, done, None if request.fresh else self._label)
        sizes = [
            (len({part.stretch.entry.folder for part in batch}), sum(part.size for part in batch))
            for batch in batches(library, unread, room)
        ]
        results = len(sizes) + len(finished)
        share = min(_LONGEST_ANSWER, max(_SHORTEST_ANSWER, room * 3 // 4 // max(1, results)))
        frame = prompts.batch_frame(filing=filing, most_characters=share if results > 1 else None)
        calls = [Call(sessions, size + frame.size) for sessions, size in sizes]
        earlier = self._made_from(finished, entries) if finished and not calls else None
        return Work(entries, unread, finished, calls, frame, room, earlier)

    def carry_out(self, work: Work, progress: Progress = no_progress) -> Path | None:
        """Return the report or plan, if anything was pending. A failure keeps earlier batches."""
        name = work.earlier
        if work.entries and not name:
            total, results = len(work.calls) + work.reconciles, list(work.finished)
            progress(0, total)
            for number, batch in enumerate(batches(self._library, work.unread, work.room), 1):
                results.append(self._review_batch(batch, work.frame))
                gc.collect()  # Commits leave garbage that only a full collection frees.
                progress(number, total)
            name = self._conclude(work.entries, results)
        if self._library.head():
            self._refresh_files()
        return self._library.root / REVIEWS / name if name else None

    def _refresh_files(self) -> None:
        """Bring the reviews' copies and the packet up to date.

        This is done even where nothing was pending: the last run may have died just before this.
        """
        with self._library.lock():
            refresh_copies(self._library)
            if packet_path(self._library).exists():
                write_packet(self._library, pending(self._library, "review"))

    def _review_batch(self, batch: Sequence[Part], frame: prompts.Frame) -> str:
        stretches = [part.stretch for part in batch]
        answer = self._model.ask(frame.around(line for part in batch for line in part.lines))
        result = self._task.accept(answer, {stretch.entry.name for stretch in stretches})
        sources = Sources(task=self._label, spans=_spans(stretches))
        entries = [stretch.entry for stretch in stretches]
        return self._commit("batch.md", sources, result, entries, "batch")

    def _conclude(self, entries: Sequence[Entry], names: Sequence[str]) -> str:
        reviews = Reviews(self._library)
        if not reviews.folders.keys() >= set(names):
            raise _erased_meanwhile()
        if len(names) == 1:
            result = reviews.text(names[0]).decode()
        else:
            answer = self._model.ask(self._reconciliation(reviews, entries, names))
            result = self._task.accept(answer, {entry.name for entry in entries})
        document = self._task.document(result, entries, self._model.name)
        # A plan is only a proposal: `document file` gives its sessions their receipts.
        receipt = None if self._task.is_filing else self._task.awaits
        sources = self._final_sources(names, entries)
        return self._commit(self._task.suffix, sources, document, entries, receipt)

    def _reconciliation(
        self, reviews: Reviews, entries: Sequence[Entry], names: Sequence[str]
    ) -> bytes:
        order = {(e.session.agent, e.session.session_id): n for n, e in enumerate(entries)}

        def place(name: str) -> tuple[int, tuple[int, int]]:
            return min((order[s.agent, s.session_id], s.start) for s in reviews.sources(name).spans)

        frame = prompts.reconciliation_frame(filing=self._task.is_filing)
        lines, size = [], frame.size
        for number, name in enumerate(sorted(names, key=place), 1):
            result = self._task.as_data(reviews.text(name).decode())
            line = prompts.data_line({"batch": number, "result": result})
            size += len(line)
            if size <= self._request.batch_bytes:
                lines.append(line)
        if size > self._request.batch_bytes:
            raise ClyError(
                f"The {len(names):,} batch results are too large to reconcile in one call.",
                hint=f"They are kept. Run it again with --batch-bytes {size}, or take the "
                "newest conversations first with --since.",
                code="reconciliation-too-large",
            )
        return frame.around(lines)

    def _final_sources(self, names: Sequence[str], entries: Sequence[Entry]) -> Sources:
        whole = (Stretch(entry, (0, 0), (entry.session.message_count, 0)) for entry in entries)
        return Sources(task=self._label, spans=_spans(whole), batches=tuple(sorted(names)))

    def _made_from(self, names: Sequence[str], entries: Sequence[Entry]) -> str | None:
        reviews, wanted = Reviews(self._library), self._final_sources(names, entries)
        plans = (
            name for name in reviews.folders if self._task.is_filing and name.endswith(".json")
        )
        return next((n for n in sorted(plans, reverse=True) if reviews.sources(n) == wanted), None)

    def _commit(
        self,
        suffix: Suffix,
        sources: Sources,
        text: str,
        entries: Sequence[Entry],
        receipt: Kind | None,
    ) -> str:
        with self._library.transaction() as transaction:
            if any(transaction.is_erased(span.agent, span.session_id) for span in sources.spans):
                raise _erased_meanwhile()
            name = write_review(transaction, suffix, sources, text)
            for entry in entries:
                if receipt:
                    write_receipt(transaction, receipt, entry, name if receipt == "batch" else "")
            count = len({entry.folder for entry in entries})
            what = f"{count:,} {'session' if count == 1 else 'sessions'}"
            transaction.commit(f"Add a {suffix.partition('.')[0]} of {what}")
        return name


def _spans(stretches: Iterable[Stretch]) -> tuple[Span, ...]:
    return tuple(
        Span(entry.session.agent, entry.session.session_id, entry.revision, start, end)
        for entry, start, end in stretches
    )


def _erased_meanwhile() -> ClyError:
    return ClyError(
        "A session was erased while the model read it, so the answer was not stored.",
        hint="Run the command again.",
        code="source-unknown",
    )
