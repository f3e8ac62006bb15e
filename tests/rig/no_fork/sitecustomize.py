"""With this folder on PYTHONPATH, cly spawns its workers, as it does on macOS and Windows."""

from contextlib import suppress

with suppress(ImportError):  # A test may run another Python, or the release.
    from cly.store.system import pool

    pool.can_fork = lambda: False
