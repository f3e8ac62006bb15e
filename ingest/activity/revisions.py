"""Index the activity of a session's earlier revisions, which the cache does not hold."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

from cly.ingest.activity.index import Activity
from cly.ingest.activity.rows import SCHEMA
from cly.store.caches.connection import open_cache
from cly.store.library import Library
from cly.store.model import Entry

_KEPT = 3
_recent: dict[str, bytes] = {}  # whole indexes, by the tree of their revision
_lock = threading.Lock()


@contextmanager
def revision_activity(library: Library, entry: Entry) -> Iterator[Activity]:
    """Index one revision in memory. The last few are kept, as a reader pages through them."""
    with closing(open_cache(None, SCHEMA)) as connection:
        with _lock:
            # Revisions share most pages, so another one's index is a good start.
            if known := _recent.pop(entry.tree, None) or next(reversed(_recent.values()), None):
                connection.deserialize(known)
            activity = Activity(library, connection)
            activity.keep_only(entry)
            activity.update_one(entry, math.inf)
            _recent[entry.tree] = connection.serialize()
            for tree in list(_recent)[:-_KEPT]:
                del _recent[tree]
        yield activity
