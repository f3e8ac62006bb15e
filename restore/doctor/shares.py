"""Tell what this machine knows of each share without contacting it."""

from collections.abc import Iterator

from msgspec import Struct

from cly.restore.doctor.finding import Finding
from cly.store.remotes.address import Address
from cly.store.shares.settings import Share, configured_shares
from cly.store.system.times import time_ago


class ShareStatus(Struct, frozen=True):
    name: str
    url: str
    project: str
    synced: str | None  # the last sync that had no problem
    mine: int  # sessions
    theirs: int
    held_back: int
    error: str | None
    fix: str | None


def share_statuses() -> list[ShareStatus]:
    return [_status(name, share) for name, share in configured_shares().items()]


def share_findings(found: list[ShareStatus], *, is_automatic: bool) -> Iterator[Finding]:
    for share in found:
        name, sync = f"{share.name} ({share.project}, {share.url})", f"cly sync {share.name}"
        state = f"last synced {time_ago(share.synced)}" if share.synced else "has never synced"
        if share.error:
            yield Finding("share", "problem", f"{name} {state}. {share.error}", share.fix or sync)
        elif not share.synced:
            yield Finding("share", "warning", f"{name} {state}.", sync)
        else:
            state += f". Sessions there: {share.mine:,} of yours, {share.theirs:,} of teammates"
            state += f"; {share.held_back:,} held back (`cly share list`)" * bool(share.held_back)
            yield Finding("share", "ok", f"{name} {state}.")
    if found and not is_automatic:
        message = "The collector does not sync, so shares change only when you run `cly sync`."
        yield Finding("share", "warning", message, "cly document start --sync")


def _status(name: str, share: Share) -> ShareStatus:
    from cly.store.shares.memory import recall, recall_sent  # It loads the signing library.

    memory = recall(share)
    counts = {member: known.sessions for member, known in memory.members.items()}
    return ShareStatus(
        name,
        str(Address(share.url)),
        share.project,
        memory.synced,
        counts.pop(share.member, 0),
        sum(counts.values()),
        sum(bool(sent.held_back) for sent in recall_sent(share).values()),
        memory.problem or None,
        memory.hint or None,
    )
