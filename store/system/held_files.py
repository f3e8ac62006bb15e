"""Wait for a file that another program holds, as a reader can on Windows and its network drives."""

import errno
import sys
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.6)


class FileHeld(PermissionError):
    """The file was still held after the last try."""

    def __str__(self) -> str:
        return f"{self.filename}: {self.strerror}"


def when_free(action: Callable[[], T]) -> T:
    """Return `action()`, trying it for two seconds while another program holds its file."""
    pauses = iter(_PAUSES)
    while True:
        try:
            return action()
        except OSError as error:
            # Windows gives one answer for a file that is held and for one that is forbidden.
            is_ambiguous = sys.platform == "win32" and error.errno == errno.EACCES
            if not is_ambiguous and error.errno not in (errno.EBUSY, errno.ETXTBSY):
                raise
            if not (pause := next(pauses, 0)):
                cause = "another program holds this file" + ", or access is denied" * is_ambiguous
                raise FileHeld(error.errno, cause, error.filename2 or error.filename) from error
        time.sleep(pause)
