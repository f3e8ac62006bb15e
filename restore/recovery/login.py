"""At login: one window with the picker, if anything has died since the last one."""

import os

from cly.ingest.background.invocation import login_environment
from cly.restore.recovery.selection import offer
from cly.restore.recovery.survey import survey
from cly.restore.runs import log
from cly.restore.runs.events import read_events
from cly.restore.terminals.registry import choose_terminal
from cly.restore.terminals.terminal import Window
from cly.store.system.own_command import own_command


def open_picker(terminal_name: str | None) -> bool:
    """Open the picker in a window, and return whether it did. It starts nothing unasked."""
    waiting = [each.conversation for each in offer(survey()).recoveries if each.reopening]
    last = max((event.ts for event in read_events() if event.event == "offered"), default="")
    if not any(each.gone_by > last for each in waiting):
        return False
    terminal = choose_terminal(terminal_name, graphical=True)
    variables = [f"{name}={value}" for name, value in login_environment().items()]
    env = [] if os.name == "nt" else ["/usr/bin/env", *variables]
    picker = ["recover", "--terminal", terminal.name, "--hold"]
    terminal.open(Window("cly recover", [*env, *own_command(), *picker]))
    log.append("offered")
    return True
