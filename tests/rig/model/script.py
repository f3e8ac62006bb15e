"""What the model answers, whichever protocol asked.

The answer is "Echo: PROMPT" unless the newest prompt holds keywords. They are played in order,
and play goes on after each tool result:

  [[say TEXT]]         assistant text
  [[think TEXT]]       reasoning
  [[run COMMAND]]      a call of the agent's shell tool
  [[agent PROMPT]]     a call of the subagent tool of Claude Code or Codex
  [[tool NAME JSON]]   a call of any tool
  [[sleep SECONDS]]    a pause in mid-stream
  [[hold]]             a pause in mid-stream until `Model.release()`
  [[fail STATUS]]      an HTTP error; 400 when no status is given
"""

import base64
import re
import uuid
from dataclasses import dataclass, field
from typing import NamedTuple

KEYWORD = re.compile(r"\[\[(say|think|run|agent|tool|sleep|hold|fail)(?: (.*?))?\]\](?!\])", re.S)
INJECTED = re.compile(
    r"\s*(<[a-z_-]+[ >]|<<<BEGIN_|# AGENTS\.md|\[Request interrupted|\[Image: |$)"
)
CALLS = ("run", "agent", "tool")


class Step(NamedTuple):
    kind: str
    argument: str


@dataclass
class Request:
    path: str
    body: dict
    prompt: str = ""  # the newest text that looks typed
    calls: int = 0  # tool calls made since that prompt
    tools: list[str] = field(default_factory=list)

    @property
    def text(self):
        """Every string in the request, without JSON's escapes."""
        return "\n".join(_strings(self.body))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from _strings(child)


def steps_for(request, keywords):
    """This response's share of the keywords: from the last tool call up to the next."""
    rounds = [[]]
    for step in map(Step._make, KEYWORD.findall(keywords)):
        if step.kind not in CALLS:
            rounds[-1].append(step)
        elif request.tools:
            rounds[-1].append(step)
            rounds.append([])
    if not any(step.kind == "say" for step in rounds[-1]):
        echo = f"Echo: {KEYWORD.sub('', request.prompt).strip()[:200]}"
        rounds[-1].append(Step("say", echo.strip()))
    return rounds[min(request.calls, len(rounds) - 1)]


def new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def seal(text):
    """Stand in for a provider's signature or ciphertext."""
    return base64.b64encode(f"sealed:{text}".encode()).decode()


def newest_typed(texts):
    return next((text.strip() for text in reversed(texts) if not INJECTED.match(text)), None)


def texts_of(content):
    if isinstance(content, str):
        return [content]
    return [part.get("text") or "" for part in content or []]
