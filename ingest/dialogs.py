"""Follow the dialogs whose outcome an agent records as a tool's result."""

import json
import re

from cly.ingest.prose import paragraphs, typed_answer


def typed_answers(output: object, labels: list[str]) -> str:
    """Return the free text in a result of the form `{"answers": {QUESTION: ANSWER}}`."""
    try:
        outcome = json.loads(output) if isinstance(output, str) else None
    except (ValueError, RecursionError):
        return ""
    answers = outcome.get("answers") if isinstance(outcome, dict) else None
    given = answers.values() if isinstance(answers, dict) else ()
    return paragraphs(typed_answer(answer, labels) for answer in given)


def words_after(output: object, lead_in: str) -> str:
    """Return the person's words in a result that begins with the pattern `lead_in`."""
    found = re.match(lead_in, output) if isinstance(output, str) else None
    return found.string[found.end() :] if found else ""
