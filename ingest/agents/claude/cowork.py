"""Claude Desktop's Cowork, which gives each of its sessions a Claude Code store of its own."""

import os
from collections.abc import Iterator
from pathlib import Path

from cly.ingest import layout
from cly.ingest.scan import Scan

COWORK = "local-agent-mode-sessions"
_DEEPEST = 4  # ACCOUNT/ORGANIZATION/local_ID, and one more for `agent/local_ID`


def session_stores(folder: Path, scan: Scan, depth: int = _DEEPEST) -> Iterator[Path]:
    """Yield each session's store, without entering the working files that lie beside it."""
    for name in layout.names(scan, str(folder)):
        if name.startswith("local_"):
            if os.path.lexists(folder / name / ".claude/projects"):
                yield folder / name / ".claude"
        elif depth > 1 and (folder / name).is_dir():
            yield from session_stores(folder / name, scan, depth - 1)
