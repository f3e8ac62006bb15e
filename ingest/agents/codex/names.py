"""Name Codex's rollouts, on disk and in the library.

A thread begins in `rollout-TIME-THREAD.jsonl`. Each time that an earlier prompt is edited, it goes
on in a segment, `rollout-TIME-THREAD_SEGMENT.jsonl`. A rollout's id is the last id in its name.
"""

import re

ROLLOUT = "rollout.jsonl"
SEGMENTS = "segments/"
ANCESTORS = "ancestors/"
NAME_FILE = "thread-name.jsonl"

_UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FILE = rf"rollout-(?:\d{{4}}-\d\d-\d\dT\d\d-\d\d-\d\d-)?(.+?)(?:_({_UUID}))?\.jsonl(?:\.zst)?"


def ids_in(path: str) -> tuple[str, str]:
    """Return the thread and the segment that a file's name tells; each is empty if it does not."""
    found = re.fullmatch(_FILE, path.replace("\\", "/").rpartition("/")[2])
    return (found[1], found[2] or "") if found else ("", "")


def native_name(path: str) -> str:
    """Return the name in the library of one of a thread's own rollouts."""
    segment = ids_in(path)[1]
    return f"{SEGMENTS}{segment}.jsonl" if segment else ROLLOUT


def is_own_rollout(name: str) -> bool:
    return name == ROLLOUT or name.startswith(SEGMENTS)
