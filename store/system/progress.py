"""Define how long work tells its caller how far it is."""

from collections.abc import Callable

# Called with the units done so far and their total.
Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    """Ignore the progress, for callers that show none."""
