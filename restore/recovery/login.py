"""Open one window with the picker at login, if anything has died since the last one."""

from cly.ingest.background.invocation import login_environment
from cly.restore.recovery.selection import offer
from cly.restore.recovery.survey import survey
from cly.restore.reopen.tickets import open_picker_window
from cly.restore.runs.events import read_events
from cly.restore.terminals.registry import choose_terminal


def open_picker(terminal_name: str | None) -> bool:
    """Open the picker in a window, and return whether it did. It starts nothing unasked."""
    waiting = [each.conversation for each in offer(survey()).recoveries if each.reopening]
    last = max((event.ts for event in read_events() if event.event == "offered"), default="")
    if not any(each.gone_by > last for each in waiting):
        return False
    return open_picker_window(choose_terminal(terminal_name, graphical=True), login_environment())
