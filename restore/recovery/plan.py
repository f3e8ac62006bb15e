"""Plan how each of the registry's conversations would reopen, and find its title."""

from collections.abc import Sequence

from msgspec import Struct

from cly.restore.recovery.histories import History, locate
from cly.restore.recovery.states import Conversation
from cly.restore.recovery.titles import titles
from cly.restore.reopen.bypass import trust_in
from cly.restore.reopen.plan import Planner, Reopening
from cly.store.errors import ClyError
from cly.store.system.processes import has_lost_terminal


class Recovery(Struct, frozen=True, gc=False):
    """This says how one conversation would come back.

    It has either a `reopening` or a `problem`.
    """

    conversation: Conversation
    title: str
    history: History | None
    reopening: Reopening | None
    problem: ClyError | None
    dropped: Sequence[str] = ()  # by name

    @property
    def note(self) -> str:
        """Return what is unusual about its status."""
        conversation, run = self.conversation, self.conversation.run
        if conversation.opening:
            return "a window is opening"
        if conversation.status == "live" and has_lost_terminal(pid := run.identity.pid):
            return f"its window is gone; end process {pid} to recover it"
        if conversation.has_died and run.outcome == "unknown":
            return f"unknown end reason {run.reason!r}, counted as a crash"
        if conversation.has_died and self.problem:
            return self.problem.message
        if conversation.has_died and run.launch_failed:
            return f"the last attempt failed: {run.launch_failed}"
        if conversation.has_died and conversation.is_hosted and run.ended:
            return "ended with its daemon, or was closed"
        return "a fork" if run.forked_from else ""


def plan_recoveries(
    chosen: Sequence[Conversation],
    *,
    keep_bypass: bool = False,
    fork: bool = False,
    record: bool = True,
) -> list[Recovery]:
    histories = locate(chosen)
    named = titles(chosen, histories, record=record)
    planner, trust = Planner(fork=fork), trust_in("registry", keep_bypass=keep_bypass)
    recoveries = []
    for each in chosen:
        history, title = histories.get(each.key), named.get(each.key, "")
        try:
            if not history:
                raise no_history(each.session_id)
            reopening, dropped, _ = planner.plan(each.run, each.session_id, trust, history)
            recoveries.append(Recovery(each, title, history, reopening, None, dropped))
        except ClyError as error:
            recoveries.append(Recovery(each, title, history, None, error))
    return recoveries


def no_history(session_id: str) -> ClyError:
    return ClyError(
        "It has no history: nothing was said in it, or the agent has deleted it.",
        hint=f"`cly forget {session_id}` takes it off the list.",
        code="history-missing",
    )
