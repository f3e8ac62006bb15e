"""List a session's subagents, each with a name of its own and the call that started it."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct

from cly.ingest.activity.calls import CallRow, Calls
from cly.ingest.activity.overview import Subagent
from cly.ingest.activity.values import word


class Delegation(Struct, frozen=True):
    name: str  # of the subagent's native file
    title: str
    calls: list[CallRow]  # the one that started it, then those that continued it


def delegations(
    subagents: Sequence[Subagent],
    calls: Calls,
    clean: Callable[[str], str] = str,
    prompt_title: Callable[[Subagent], str] = lambda subagent: subagent.title,
) -> list[Delegation]:
    """Name each subagent as its parent described the task, because prompts often begin alike."""
    rows, found = calls.delegations() if subagents else [], []
    for subagent in subagents:
        own = [row for row in rows if _is_id_in(row.subagent or "", subagent.name)]
        call = calls.call(own[0]) if own else None
        described = " ".join(clean(word(call and call.arguments, "description")).split())
        found.append((subagent.name, described[:200] or prompt_title(subagent), own))
    uses = Counter(title for _, title, _ in found)
    # The number comes first, as a long title is cut at its end.
    return [
        Delegation(name, f"{number}. {title}" if uses[title] > 1 else title, own)
        for number, (name, title, own) in enumerate(found, 1)
    ]


def _is_id_in(identity: str, name: str) -> bool:
    return identity in name and bool(
        re.search(rf"(?<![^\W_]){re.escape(identity)}(?![^\W_])", name)
    )
