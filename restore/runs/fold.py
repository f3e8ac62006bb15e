"""Add the registry's events up to runs, and tell how each one stands."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from cly.restore.runs.events import Event, read_events
from cly.store.system.process_identity import ProcessId

Status = Literal["live", "interrupted", "killed", "closed"]

_STATUSES: dict[str, Status] = {"closed": "closed", "killed": "killed"}
# A hook with these triggers reports the shell tool's directory, which may have wandered.
_MID_SESSION = ("compact", "clear")


class Run(msgspec.Struct, kw_only=True, gc=False):
    """This is one client process while it held one conversation. A switch starts another run."""

    process: str  # a ProcessId
    agent: str
    session_id: str | None = None
    source: str = ""  # who saw it first: launch, hook, discovery or adopt
    profile: str = ""
    directory: str = ""
    store: str = ""
    transcript: str = ""
    executable: str = ""
    wrapper: tuple[str, ...] = ()  # such as caffeinate -i --
    flags: tuple[str, ...] = ()  # with free text and bypass; never the prompt or a selector
    dropped: tuple[str, ...] = ()  # the names of unknown flags, and of those with a secret
    flags_known: bool = True
    resumed: bool = False  # It opened a conversation that existed before.
    forked_from: str | None = None
    started: str = ""
    ended: str | None = None  # None also where nobody saw it die
    outcome: str = ""  # closed, interrupted, killed or unknown, once it has ended
    reason: str = ""  # the agent's word, the exit status or signal, `switched` or `forgotten`
    launch_failed: str | None = None  # why the last window that was asked for it failed

    @property
    def run_id(self) -> str:
        """Return an id that stays the same while the process lives, recorded or not."""
        from zlib import crc32

        return f"{crc32(self.process.encode()):08x}"

    @property
    def identity(self) -> ProcessId:
        return ProcessId.parse(self.process) or ProcessId(0, 0, "")

    @property
    def status(self) -> Status:
        """Return how the run stands, asking the system each time if no end is recorded."""
        if self.outcome:
            return _STATUSES.get(self.outcome, "interrupted")
        return "live" if self.identity.is_alive() else "killed"


def read_runs() -> list[Run]:
    return fold(read_events())


def fold(events: Iterable[Event]) -> list[Run]:
    """Return every run, the oldest first."""
    folding = _Folding()
    for event in events:
        if event.event == "start" and event.process and event.agent:
            folding.start(event)
        elif event.event in ("bind", "end") and (run := folding.current.get(event.process)):
            (folding.bind if event.event == "bind" else folding.end)(run, event)
        elif event.event in ("forgotten", "restoring", "launch-failed"):
            folding.mark(event)
    return [run for run in folding.runs if run.outcome != "headless"]


class _Folding:
    def __init__(self) -> None:
        self.runs: list[Run] = []
        self.current: dict[str, Run] = {}
        self.by_session: dict[tuple[str, str | None], list[Run]] = {}

    def start(self, event: Event) -> None:
        run = self.current.get(event.process)
        if run is None or event.source == "adopt":
            if run:
                run.outcome = "headless"  # Replaced by the user's account of it.
            self._add(_first_run(event))
            return
        # A later event knows the conversation; the first one knew the command line best.
        run = self.bind(run, event)
        if event.trigger not in _MID_SESSION:
            run.directory = event.directory or run.directory
        run.transcript = event.transcript or run.transcript

    def bind(self, run: Run, event: Event) -> Run:
        session_id = event.session_id
        if not session_id or run.outcome == "headless":
            return run
        if run.session_id is None:
            run.session_id = session_id
            self.by_session.setdefault((run.agent, session_id), []).append(run)
        elif session_id != run.session_id or (run.outcome and event.source == "hook"):
            if not run.outcome:
                run.ended, run.outcome, run.reason = event.ts, "closed", "switched"
            run = msgspec.structs.replace(run, session_id=session_id, transcript="", resumed=False)
            run.ended, run.outcome, run.reason = None, "", ""
            run.launch_failed = None
            run.forked_from = None if event.trigger == "clear" else run.forked_from
            self._add(run)
        run.resumed = run.resumed or event.trigger == "resume" or event.source == "user"
        return run

    def end(self, run: Run, event: Event) -> None:
        if event.session_id and run.session_id not in (None, event.session_id):
            return  # The late end of a conversation that the client has left.
        run = self.bind(run, event) if run.session_id is None else run
        # The launcher sees the signal behind an end that the agent's hook calls ordinary.
        saw_signal = event.source == "launch" and event.reason.startswith("SIG")
        if not run.outcome or (saw_signal and run.outcome != "headless"):
            run.ended, run.outcome, run.reason = event.ts, event.outcome or "unknown", event.reason

    def mark(self, event: Event) -> None:
        for run in self.by_session.get((event.agent, event.session_id), ()):
            if event.event == "restoring":
                run.launch_failed = None
            elif event.event == "launch-failed":
                run.launch_failed = event.reason or "failed"
            elif run.status in ("interrupted", "killed"):
                run.ended, run.outcome, run.reason = run.ended or event.ts, "closed", "forgotten"

    def _add(self, run: Run) -> None:
        self.runs.append(run)
        self.current[run.process] = run
        if run.session_id:
            self.by_session.setdefault((run.agent, run.session_id), []).append(run)


def _first_run(event: Event) -> Run:
    return Run(
        process=event.process,
        agent=event.agent,
        session_id=event.session_id,
        source=event.source,
        profile=event.profile,
        directory=event.directory,
        store=event.store,
        transcript=event.transcript,
        executable=event.executable,
        wrapper=event.wrapper,
        flags=event.flags,
        dropped=event.dropped,
        flags_known=event.flags_known,
        resumed=event.trigger == "resume",
        forked_from=event.forked_from,
        started=event.started or event.ts,
    )
