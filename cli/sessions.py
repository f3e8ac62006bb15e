"""Render a session as JSON: the keys that every command gives it."""

from msgspec.structs import asdict

from cly.store.model import Entry


def hashtags(entry: Entry) -> list[str]:
    """Return a session's tags as they are printed beside its title."""
    return [f"#{tag}" for tag in entry.tags]


def describe(entry: Entry) -> dict[str, object]:
    session = entry.session
    return {
        "agent": session.agent,
        "session_id": session.session_id,
        "name": entry.name,
        "owner": session.owner,
        "title": session.title,
        "tags": entry.tags,
        "directory": session.directory,
        "branch": session.branch,
        "branches": session.all_branches,
        "project": session.project and asdict(session.project),
        "model": session.model,
        "host": session.origin and session.origin.host,
        "started": session.started,
        "updated": session.updated,
        "message_count": session.message_count,
        "revision": entry.revision,
        "variant": entry.variant or None,
        "forked_from": session.forked_from,
        "quarantine": session.quarantined > 0,
    }
