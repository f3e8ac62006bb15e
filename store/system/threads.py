"""Do two things at once, where one of them mostly waits for the disk or for C code."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def beside(work: Callable[[], T], meanwhile: Callable[[], object], *, threaded: bool) -> T:
    """Return the result of `work`, once `meanwhile` has ended too, even if one fails."""
    if not threaded:
        result = work()
        meanwhile()
        return result
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work)
        meanwhile()
    return future.result()
