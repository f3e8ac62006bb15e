"""Check that Python's SQLite has what cly needs."""

import sqlite3
from contextlib import closing
from functools import cache

from cly.store.errors import ClyError

_OLDEST = (3, 35)
_PROBES = {"FTS5": "SELECT fts5_source_id()", "the JSON functions": "SELECT json('1')"}


@cache
def require_features() -> None:
    """Raise `sqlite-unsupported`, naming all that is missing."""
    missing = []
    if sqlite3.sqlite_version_info < _OLDEST:
        missing.append(f"version {_OLDEST[0]}.{_OLDEST[1]} or newer")
    if not hasattr(sqlite3.Connection, "serialize"):
        missing.append("`serialize`")
    with closing(sqlite3.connect(":memory:")) as connection:
        for feature, query in _PROBES.items():
            try:
                connection.execute(query)
            except sqlite3.OperationalError:
                missing.append(feature)
    if missing:
        raise ClyError(
            f"This Python has SQLite {sqlite3.sqlite_version}, "
            f"and cly needs one with {' and '.join(missing)}.",
            hint="Install cly with another Python, such as that of python.org, conda-forge or uv.",
            code="sqlite-unsupported",
        )
