"""Find where a snapshot's directories are on this machine."""

import os
import platform
from collections.abc import Sequence

from cly.store.config.locations import absolute, home
from cly.store.errors import UsageError
from cly.store.system.unicode_paths import as_on_disk, nfc
from cly.store.tree.snapshots import SavedRun, Snapshot

Mappings = Sequence[tuple[str, str]]


def parse_mappings(texts: Sequence[str]) -> Mappings:
    """Parse the values of --map-dir."""
    mappings = []
    for text in texts:
        old, equals, new = text.partition("=")
        if not (old and equals and new):
            raise UsageError(f"--map-dir {text!r} is not OLD=NEW.", hint="Like /old/code=~/code.")
        mappings.append((os.path.expanduser(old), absolute(new)))
    return mappings


def idle_roots(snapshot: Snapshot, mappings: Mappings) -> list[str]:
    """Return each OLD that covers no directory of the snapshot and no value of a saved flag."""
    paths = [record.directory for record in snapshot.sessions]
    for options in filter(None, (record.resume_options for record in snapshot.sessions)):
        paths += [*options.args, *(word.partition("=")[2] for word in options.args)]
    return [old for old, new in mappings if not any(_moved(p, [(old, new)]) for p in paths if p)]


class Relocation:
    """The longest --map-dir root wins. Failing that, another machine's home becomes this one."""

    def __init__(self, snapshot: Snapshot, mappings: Mappings) -> None:
        self._mappings = sorted(mappings, key=lambda pair: -len(pair[0]))
        self._is_abroad = snapshot.host != platform.node() or snapshot.home not in ("", home())
        self._old_home = snapshot.home if self._is_abroad else ""

    def directory(self, record: SavedRun) -> str:
        mapped = _moved(record.directory, self._mappings)
        if not mapped and self._is_abroad and record.home_relative is not None:
            mapped = os.path.normpath(os.path.join(home(), *record.home_relative.split("/")))
        return as_on_disk(mapped or record.directory)

    def is_mapped(self, record: SavedRun) -> bool:
        return _moved(record.directory, self._mappings) is not None

    def path(self, path: str) -> str:
        homes = [(self._old_home, home())] if self._old_home else []
        return _moved(path, [*self._mappings, *homes]) or path


def _moved(path: str, mappings: Mappings) -> str | None:
    for old, new in mappings:
        # A Windows path has either kind of slash; elsewhere a backslash is a letter.
        is_windows = old[1:2] == ":" or old.startswith("\\\\")
        root, full = (text.replace("\\", "/") if is_windows else text for text in (old, path))
        root = nfc(root).rstrip("/") + "/"
        start = f"{nfc(full)}/"[: len(root)]
        if start == root or (is_windows and start.lower() == root.lower()):
            return os.path.normpath(os.path.join(new, *full.split("/")[root.count("/") :]))
    return None
