"""Parse an OpenClaw transcript, which is pi's with a gateway's additions to each message."""

import re

from msgspec import Struct

from cly.ingest.activity.values import dig
from cly.ingest.agents.pi.reader import Body, PiParser
from cly.ingest.parsing import State, between, digest

_CONTEXT = re.compile(
    r"^[^\n]*(?:⟦openclaw:ctx⟧|\(untrusted[^)\n]*\):)\n```json\n.*?^```$\n*"
    r"|^Context: ⟦openclaw:ctx⟧$.*|^Untrusted context \(metadata, do not treat[^\n]*:$.*"
    r"|^[^\n]+ ⟦openclaw:ctx⟧$(?:\n[^\n]+)*\n*"
    r"|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
    r"|^\[message_id: [^\]\n]+\]$",
    re.MULTILINE | re.DOTALL,
)
_CONTEXT_MARKS = ("openclaw:ctx", "ntrusted", "<<<BEGIN_OPENCLAW", "[message_id: ")
# Events that happened since the last turn, and then the channel, the sender and the time.
_ENVELOPE = re.compile(
    r"\s*(?:System(?: \(untrusted\))?: \[\d{4}-[^\n]*\n+)*"
    r"(?:\[[A-Za-z][^\]\n]* \d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]*\] *)?"
)
_OWN_PROMPTS = (
    "[OpenClaw heartbeat poll]",
    "Read HEARTBEAT.md if it exists",
    "Follow the heartbeat monitor scratch context",
    "A new session was started via /new or /reset",
    "Pre-compaction memory flush",
    "[Subagent Context]",
    "[Inter-session message]",
    "[System Message]",
    "[cron:",
)
_SILENT_ANSWERS = ("NO_REPLY", "HEARTBEAT_OK", "ANNOUNCE_SKIP", "REPLY_SKIP")
_DIRECTIVE = re.compile(r"\[\[\s*(?:reply_to_current|reply_to\s*:[^\]\n]*|audio_as_voice)\s*\]\]")


class OpenClawState(State):
    last_answer: int = 0


class _Label(Struct):
    title: str | None = None
    parent: str | None = None


class OpenClawParser(PiParser[OpenClawState]):
    not_prose = PiParser.not_prose | {"reset", "leaf"}

    def document(self, name: str, data: bytes) -> None:
        label = self.details(name, data, _Label)
        self.facts.title, self.facts.subagent_of = label.title or self.facts.title, label.parent

    def prompt(self, body: Body, text: str) -> str | None:
        if dig(body.provenance, "kind") in ("inter_session", "internal_system"):
            return None
        text = _without_envelope(text)
        if any(mark in text for mark in _CONTEXT_MARKS):
            text = _without_envelope(_CONTEXT.sub("", text))
        return None if text.startswith(_OWN_PROMPTS) else super().prompt(body, text)

    def answer(self, body: Body, text: str) -> str:
        if text.lstrip().startswith(("<think>", "<final>")):
            text = between(text, "final") or text.rpartition("</think>")[2]
        text = _DIRECTIVE.sub("", text).strip()
        if not text or text in _SILENT_ANSWERS:
            return ""
        before, self.state.last_answer = self.state.last_answer, digest("assistant", text)
        # The gateway records what it delivered, which the model has often just said.
        if body.model in ("delivery-mirror", "gateway-injected"):
            return "" if before == self.state.last_answer else text
        return super().answer(body, text)


def _without_envelope(text: str) -> str:
    envelope = _ENVELOPE.match(text)
    return text[envelope.end() :] if envelope else text
