"""Waiting for something to become true, on a machine that may be very busy."""

import os
import time

DEADLINE = float(os.environ.get("CLY_TEST_DEADLINE", 120))


def wait_until(condition, what="the condition", timeout=DEADLINE, interval=0.05):
    """Return the first true result. `what` may be a function, to describe the state at the end."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what() if callable(what) else what}")
        time.sleep(interval)
    return result
