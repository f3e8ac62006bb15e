"""Handle paths past Windows' limit of 260 characters, which it reports as missing."""

import os
import sys

_LONGEST_FOLDER = 247  # The limit, less the room that a folder must leave for a short name.
ADVICE = (
    "Turn on long paths in Windows: set LongPathsEnabled to 1 under "
    r"HKLM\SYSTEM\CurrentControlSet\Control\FileSystem."
)


def may_be_too_long(path: str) -> bool:
    """Return whether Windows refuses this path unless long paths are turned on."""
    return sys.platform == "win32" and len(os.path.abspath(path)) > _LONGEST_FOLDER


def is_out_of_reach(path: str) -> bool:
    """Return whether a path that Windows calls missing is there, and only too long."""
    if not may_be_too_long(path):
        return False
    whole = os.path.abspath(path)
    unlimited = rf"\\?\UNC{whole[1:]}" if whole.startswith("\\\\") else rf"\\?\{whole}"
    return not os.path.lexists(path) and os.path.lexists(unlimited)
