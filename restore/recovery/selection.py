"""Decide which conversations `recover` offers, and which of them it selects to begin with."""

import time
from collections.abc import Sequence

from msgspec import Struct

from cly.restore.recovery.plan import Recovery, plan_recoveries
from cly.restore.recovery.states import Conversation, Key, latest_wave
from cly.restore.recovery.survey import find
from cly.store.errors import NothingSelected


class Offer(Struct, frozen=True):
    recoveries: list[Recovery]  # the selected ones first
    selected: set[Key]
    hidden: int = 0  # deaths that only --older shows


def offer(
    found: Sequence[Conversation],
    names: Sequence[str] = (),
    *,
    older: bool = False,
    fork: bool = False,
    keep_bypass: bool = False,
    record: bool = True,
) -> Offer:
    """Return the named conversations; else the dead ones, or for a fork the live ones."""
    now = time.time()
    if names:
        pool = shown = list({(each := find(found, name)).key: each for name in names}.values())
        _refuse_closed([] if fork else shown)
    else:
        wanted = (each for each in found if (each.status == "live" if fork else each.has_died))
        pool = [each for each in wanted if fork or not each.opening]
        shown = [each for each in pool if older or fork or each.is_recent(now)]
    recoveries = plan_recoveries(shown, keep_bypass=keep_bypass, fork=fork, record=record)
    if not names:
        recoveries = [each for each in recoveries if each.history]
    candidates = [each.conversation for each in recoveries]
    selected = {each.key for each in candidates} if names or fork else latest_wave(candidates)
    recoveries.sort(key=lambda each: each.conversation.key not in selected)
    return Offer(recoveries, selected, len(pool) - len(shown))


def _refuse_closed(named: Sequence[Conversation]) -> None:
    for each in named:
        if each.status == "closed":
            raise NothingSelected(
                f"{each.session_id} was closed on purpose.",
                hint=f"`cly resume {each.session_id}` continues it.",
                code="nothing-to-recover",
            )
