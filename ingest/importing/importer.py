"""Put imported conversations into the library, in one commit, without harming what is there."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from cly.ingest.importing.formats.format import Conversation
from cly.ingest.importing.formats.registry import read_conversation
from cly.ingest.importing.inputs import Found, Item
from cly.ingest.importing.report import Outcome, PassedOver, Problem, Refusal, Report, Status
from cly.ingest.pipeline.compose import ProseWriter
from cly.ingest.pipeline.exclusions import Exclusions
from cly.ingest.reader import Facts
from cly.ingest.redaction import Redactor
from cly.ingest.redaction.named_values import NamedValues
from cly.store.library import Library
from cly.store.model import Entry, Message, Session
from cly.store.transaction import Transaction
from cly.store.tree.content_ids import content_ids
from cly.store.tree.layout import tombstone_path
from cly.store.tree.receipts import Kind, write_receipt
from cly.store.tree.redaction_match import differ_by_redaction
from cly.store.tree.sessions import native_trees, read_messages, write_session
from cly.store.tree.widget_markers import as_shown


class _Plan(NamedTuple):
    status: Status
    messages: Sequence[Message] = ()  # what to write
    base: Entry | None = None  # the archived copy all of whose messages the file has


class Importer:
    """An importer carries out one import.

    It takes the library's lock, through `stack`, only once there is something to write.
    """

    def __init__(self, library: Library, stack: ExitStack, *, dry_run: bool = False) -> None:
        self.report = Report(dry_run=dry_run)
        self._library = library
        self._stack = stack
        self._redactor = Redactor.configured()
        self._exclusions = Exclusions.configured()
        self._transaction: Transaction | None = None
        self._wrote_a_session = False

    def read(self, item: Found) -> Conversation | None:
        """Return the conversation. Anything else goes into the report, and gives None."""
        if isinstance(item, PassedOver):
            if item.file not in self.report.passed_over[-1:]:
                self.report.passed_over.append(item.file)
            return None
        if isinstance(item, Item):
            try:
                conversation = read_conversation(item.value)
                names = f"{conversation.session.agent} {conversation.session.session_id}"
                if self._redactor.text(names) != names:
                    raise Refusal("the agent or the session id holds a secret; choose another")
                return conversation
            except Refusal as refusal:
                cause = (
                    f"conversation {item.number}: {refusal}" if item.number > 1 else str(refusal)
                )
                item = Problem(item.file, item.line, refusal.code, cause)
        self.report.problems.append(replace(item, error=self._redactor.text(item.error)[:500]))
        return None

    def add(self, conversation: Conversation, receipts: Iterable[Kind] = ()) -> None:
        """Import one conversation. `receipts` name the work already done on its messages."""
        session, redactions = conversation.session, Counter[str]()
        messages = self._identified(conversation.messages, redactions)
        plan = self._plan(session, messages)
        receipts = tuple(receipts)
        needs_lock = plan.messages or (plan.base and receipts)
        if needs_lock and not self._transaction and not self.report.dry_run:
            self._transaction = self._stack.enter_context(self._library.transaction())
            plan = self._plan(session, messages)
        if self._transaction:
            entry = self._write(self._transaction, session, plan, redactions)
            if entry:
                for kind in receipts:
                    write_receipt(self._transaction, kind, entry)
        self.report.sessions.append(
            Outcome(session.agent, session.session_id, plan.status, len(messages))
        )
        if plan.messages:
            self.report.imported += 1
            self.report.redactions = dict(Counter(self.report.redactions) + redactions)

    def finish(self) -> Report:
        if self._transaction:
            action = "Import" if self._wrote_a_session else "Import receipts"
            self.report.commit = self._transaction.commit(action)
        elif not self.report.dry_run:
            self._library.mend_derived()
        return self.report

    def _identified(self, messages: list[Message], counts: dict[str, int]) -> list[Message]:
        """Give the messages ids. They are redacted first, so that no id is a hash of a secret."""
        named = NamedValues()
        redact = partial(self._redactor.text, counts=counts, named=named)
        clean = [replace(m, content=redact(m.content)) for m in messages]
        if named.values:  # A secret may stand bare before it is named.
            clean = [replace(m, content=redact(m.content)) for m in clean]
        return [replace(m, id=name) for m, name in zip(clean, content_ids(clean), strict=True)]

    def _plan(self, session: Session, messages: list[Message]) -> _Plan:
        key = (session.agent, session.session_id)
        if self._exclusions.has_session(*key) or self._exclusions.has_place_of(session):
            return _Plan("excluded")
        source = self._transaction or self._library
        if source.read(tombstone_path(*key)) is not None:
            return _Plan("erased")
        if not messages:
            return _Plan("empty")
        offered = {message.id for message in messages}
        plan, is_plain = _Plan("new", messages), as_shown(messages) == messages
        for copy in reversed((self._transaction or self._library.catalog).copies(*key)):
            stored = list(read_messages(source.objects, copy))
            archived = as_shown(stored) if is_plain else stored
            if archived != stored:
                archived = self._identified(archived, {})
            known = self._by_offered_id(archived, messages)
            if offered < known.keys():
                return _Plan("unchanged")
            if offered == known.keys():
                if archived != stored or self._renames(session, copy.session):
                    return _Plan("updated", archived, copy)
                return _Plan("unchanged", (), copy)
            if offered > known.keys():
                plan = _Plan("updated", [known.get(m.id, m) for m in messages], copy)
            elif not plan.base:
                plan = _Plan("updated", messages)
        return plan

    def _by_offered_id(self, archived: list[Message], offered: list[Message]) -> dict[str, Message]:
        """Return the archived messages by the ids that the file gives them, under any rules."""
        today = self._identified(archived, {})
        names = [message.id for message in today]
        unmatched = set(names).symmetric_difference(message.id for message in offered)
        for at, (old, new) in enumerate(zip(today, offered, strict=False)):
            if {old.id, new.id} <= unmatched and differ_by_redaction(old, new):
                names[at] = new.id
        return dict(zip(names, archived, strict=True))

    def _renames(self, offered: Session, archived: Session) -> bool:
        title = " ".join(self._redactor.text(offered.title).split())[:4096]
        is_older = (offered.updated or "~") < (archived.updated or "")
        return not archived.origin and not is_older and title not in ("", archived.title)

    def _write(
        self, transaction: Transaction, offered: Session, plan: _Plan, redactions: Counter[str]
    ) -> Entry | None:
        """Return the archived copy that has exactly the offered messages, if there is one."""
        if not plan.messages:
            return plan.base
        objects, base = transaction.objects, plan.base
        old = base.session if base else Session(agent=offered.agent, session_id=offered.session_id)
        prose = ProseWriter(objects, self._redactor)
        prose.add(plan.messages)
        revision = prose.close()
        session = prose.describe(offered.agent, offered.session_id, _facts(offered, old))
        redacted = dict(Counter(session.redactions) + redactions)
        has_same_prose = bool(base and base.revision == revision)
        is_restated = bool(base and old.message_count >= session.message_count)
        session = replace(
            session,
            origin=old.origin,
            native=old.native,
            # Prose that has outgrown the native copy must never be derived from it again.
            reader_version=old.reader_version if has_same_prose else 0,
            unreadable_lines=old.unreadable_lines,
            redactions=old.redactions if old.native else redacted,
            # A new title or plainer text alone must also win wherever the old copy was synced to.
            generation=old.generation + is_restated,
        )
        entry = write_session(
            objects, session, revision, native_trees(objects, base) if base else {}
        )
        transaction.put_session(entry, replaces=[base.tree] if base else [])
        self._wrote_a_session = True
        self.report.quarantined += session.quarantined
        return entry


def _facts(offered: Session, old: Session) -> Facts:
    return Facts(
        title=offered.title or old.title,
        started=old.started or offered.started,
        updated=max(filter(None, [offered.updated, old.updated]), default=None),
        directory=old.directory or offered.directory,
        branch=old.branch or offered.branch,
        model=offered.model or old.model,
        forked_from=old.forked_from,
        subagent_of=old.subagent_of,
        unknown_records=old.unknown_records,
    )
