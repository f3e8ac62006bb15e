"""Define the rules for prose that several agents share: images, answers to questions, and plans."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Any

IMAGE = "[Image]"
_PLACEHOLDER = re.compile(r"\[image(?: #?\d+)?\]", re.IGNORECASE)


def with_images(text: str, images: int) -> str:
    """Return a prompt with a marker for each image that the agent left no placeholder for."""
    missing = images and images - marked_images(text)
    return paragraphs([text.rstrip(), " ".join([IMAGE] * missing)]) if missing > 0 else text


def marked_images(text: str) -> int:
    """Return the number of images for which a prompt has a marker or a placeholder."""
    return len(_PLACEHOLDER.findall(text))


def paragraphs(texts: Iterable[object]) -> str:
    """Join those of `texts` that hold words into one message."""
    return "\n\n".join(text.strip() for text in texts if isinstance(text, str) and text.strip())


def offered_labels(questions: object) -> list[str]:
    """Return the choices of a question dialog, in the shape that the agents' tools share."""
    return [
        label
        for question in dictionaries(questions)
        for option in dictionaries(question.get("options"))
        if isinstance(label := option.get("label"), str)
    ]


def typed_answer(answer: object, labels: Collection[str]) -> str:
    """Return an answer that the person typed, and nothing for choices that they only picked."""
    if isinstance(answer, list):
        return paragraphs(each for each in answer if isinstance(each, str) and each not in labels)
    if not isinstance(answer, str) or answer in labels:
        return ""
    parts = answer.split(", ")
    # Several choices come joined, and a label may itself hold a comma.
    at = 0
    while picked := next(_label_ends(parts, at, labels), 0):
        at = picked
    # One label before other words may well be typed, as in "No, use the other file".
    return "" if at == len(parts) else answer


def _label_ends(parts: list[str], start: int, labels: Collection[str]) -> Iterator[int]:
    longest = max((label.count(", ") + 1 for label in labels), default=0)
    ends = range(min(len(parts), start + longest), start, -1)
    return (end for end in ends if ", ".join(parts[start:end]).strip('"') in labels)


def plan_title(plan: str) -> str:
    """Return a plan's first line, which titles the session that carries it out."""
    line = plan.strip().partition("\n")[0].lstrip("# ").strip()
    return line if len(line) <= 80 else line[:79].rstrip() + "…"


def dictionaries(value: object) -> list[dict[str, Any]]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []
