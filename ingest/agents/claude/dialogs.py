"""Read what a person types into Claude Code's dialogs, which it records as a tool's result."""

import re
from collections.abc import Collection
from typing import Any

from cly.ingest.agents.claude.prompts import typed
from cly.ingest.prose import paragraphs, typed_answer

_REFUSAL = re.compile(
    r"(?:The user doesn't want to (?:proceed|take)|Permission for this tool use was denied)"
    r"[^\n]*? [Tt]he user said:\s*"
)
_ADDED_NOTE = "\n\nNote: The user's next message may contain a correction"
# A button of the question dialog refuses in these words, and quotes the answers so far.
_BUTTON = ("The user wants to clarify these questions", "The user has indicated they have provided")
_QUOTED = re.compile(
    r'^  (?:Answer|User notes): (.*?)(?=\n- "|\n  User notes: |\Z)', re.MULTILINE | re.DOTALL
)
_NO_CHOICE = "(notes only)"


def refusal_words(result: str, feedback: object, labels: Collection[str]) -> str:
    """Return the words given with a refusal. Newer versions repeat them as `feedback`."""
    if isinstance(feedback, str) and feedback:
        words = feedback
    elif lead_in := _REFUSAL.match(result):
        words = typed([result[lead_in.end() :]]).partition(_ADDED_NOTE)[0]
    else:
        return ""
    if words.startswith(_BUTTON):
        return _typed_answers(_QUOTED.findall(words), labels)
    return words


def answer_words(outcome: dict[str, Any], labels: Collection[str]) -> str:
    """Return the free text in the outcome of a question dialog."""
    answers, annotations = outcome.get("answers"), outcome.get("annotations")
    given = list(answers.values()) if isinstance(answers, dict) else []
    remarks = annotations.values() if isinstance(annotations, dict) else ()
    notes = [remark.get("notes") for remark in remarks if isinstance(remark, dict)]
    return paragraphs([_typed_answers(given, labels), *notes, outcome.get("response")])


def _typed_answers(answers: list[object], labels: Collection[str]) -> str:
    return paragraphs(typed_answer(answer, [*labels, _NO_CHOICE]) for answer in answers)
