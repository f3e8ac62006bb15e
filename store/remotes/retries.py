"""Try a request again when the store did not answer."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from cly.store.remotes.errors import StoreUnreachable

T = TypeVar("T")

_PAUSES = (0.1, 0.3, 0.8, 1.6, 3.2)
# With the backends' own timeouts, this keeps a dead endpoint under 15 seconds.
_FIRST_CONTACT_SECONDS = 3.0


class Retries:
    """This is a policy for retries, which is patient with a store once that store has answered."""

    def __init__(self, reset: Callable[[], None] = lambda: None) -> None:
        self._reset, self._has_answered = reset, False

    def call(self, request: Callable[[], T]) -> T:
        started, pauses = time.monotonic(), iter(_PAUSES)
        while True:
            try:
                result = request()
            except StoreUnreachable:
                pause = next(pauses, 0)
                waited = time.monotonic() - started + pause
                if not pause or not (self._has_answered or waited < _FIRST_CONTACT_SECONDS):
                    raise
                self._reset()
                time.sleep(pause * random.uniform(0.7, 1))
            else:
                self._has_answered = True
                return result
