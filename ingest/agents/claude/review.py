"""Ask Claude Code for a review, with no tools."""

from collections.abc import Sequence

from cly.ingest.agents.reviewer import Flag, Reviewer, words_of

# Settings may name the provider. Whatever they permit, there is no tool to use it with.
_KEPT = """--model --fallback-model --effort --thinking --betas --max-budget-usd --settings
    --setting-sources --bare --safe-mode"""


class ClaudeReviewer(Reviewer):
    def keeps(self, flag: Flag) -> bool:
        return flag.name in _KEPT.split()

    def arguments(self, kept: Sequence[Flag], store: str) -> list[str]:
        no_tools = ["--tools", "", "--strict-mcp-config", "--disable-slash-commands"]
        once = ["--no-session-persistence", "--output-format", "text"]
        return ["-p", *no_tools, *once, *words_of(kept)]


REVIEWER = ClaudeReviewer()
