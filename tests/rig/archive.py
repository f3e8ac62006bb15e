"""Filling and reading a home's library inside the test's process, which is quicker than `cly`."""

from cly.ingest.capture import Request, capture
from cly.publish.pending import pending_counts
from cly.store.library import Library


def captured(home):
    """Capture the transcripts in the home, and return its entries by session id."""
    with Library(home.library) as library:
        assert not capture(library, Request(agents=("claude", "codex"))).problems
        return {entry.session.session_id: entry for entry in library.sessions()}


def pending(home):
    with Library(home.library) as library:
        return pending_counts(library)


def commits(home):
    return int(home.git("rev-list", "--count", "main"))
