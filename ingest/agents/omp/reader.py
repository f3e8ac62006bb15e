"""Oh My Pi: sessions in the form of pi's, with a title first and a folder for their subagents."""

from cly.ingest import layout
from cly.ingest.activity.values import items, word
from cly.ingest.agents.pi.reader import Body, Entry, PiParser, PiReader
from cly.ingest.parsing import State
from cly.ingest.prose import paragraphs
from cly.ingest.reader import Parser
from cly.ingest.records import value_of
from cly.ingest.scan import Found, Scan


class OmpParser(PiParser[State]):
    not_prose = PiParser.not_prose | frozenset(
        {
            "title", "title_change", "model_usage", "service_tier_change", "reset_boundary",
            "ttsr_injection", "credential_pin", "session_init", "mode_change", "mcp_tool_selection",
        }
    )  # fmt: skip

    def prompt(self, body: Body, text: str) -> str | None:
        is_own = body.synthetic or body.attribution == "agent"
        return None if is_own else super().prompt(body, text)

    def result(self, body: Body) -> str:
        if body.tool_name != "ask":
            return ""
        details = value_of(body.details)
        answers = [details, *items(details, "results")]
        return paragraphs(
            word(answer, key) for answer in answers for key in ("customInput", "note")
        )

    def other(self, entry: Entry) -> None:
        super().other(entry)
        if entry.type in ("title", "title_change") or not self.facts.title:
            self.facts.title = entry.title or self.facts.title
        if entry.custom_type == "skill-prompt" and entry.attribution == "user":
            skill = value_of(entry.details)
            typed = word(skill, "prompt") or f"/skill:{word(skill, 'name')} {word(skill, 'args')}"
            self.say(entry.id, "user", entry.timestamp, typed)


class OmpReader(PiReader):
    agent = "omp"
    version = 1
    known_files = (
        *PiReader.known_files,
        "sessions/*/*/",
        "blobs/",
        "agent.db",
        "history.db",
        "models.db",
    )

    def files_for(self, scan: Scan, log: Found) -> layout.Files:
        artifacts = log[0].removesuffix(".jsonl")
        return super().files_for(scan, log).add_folder(scan, "subagents", artifacts)

    def parser(self, checkpoint: bytes | None) -> Parser:
        return OmpParser(State, checkpoint)


READER = OmpReader()
