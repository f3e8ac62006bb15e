"""Find the one session that a name on a command line stands for."""

from cly.store.caches.catalog import Catalog
from cly.store.errors import SessionAmbiguous, SessionNotFound
from cly.store.model import OWNER_MARK, Entry

_WHOLE_LETTERS = 20


def find_session(catalog: Catalog, name: str, owner: str | None = None) -> Entry:
    """Return the session that [AGENT:]ID[~SIDE] names. Any unique prefix of the id will do."""
    name = name.strip()
    for agent, prefix, variant in _readings(name):
        matches = [
            entry
            for entry in (catalog.starting_with(prefix) if prefix else [])
            if agent in ("", entry.session.agent) and entry.variant == variant
            if owner in (None, entry.session.owner)
        ]
        exact = [entry for entry in matches if entry.session.session_id == prefix]
        matches = exact or matches
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise SessionAmbiguous(name, [entry.name for entry in matches])
    hint = "`cly list --all` shows the ids."
    if OWNER_MARK in name:
        hint += " A teammate's session is only for `show`, `resume`, `restore` and `handoff`."
    raise SessionNotFound(f"No archived session is named {name!r}.", hint=hint)


def short_names(catalog: Catalog, entries: list[Entry], letters: int = 8) -> list[str]:
    """Return a short name that selects each entry. Time-ordered ids need more letters."""
    names = []
    for entry in entries:
        session_id = entry.session.session_id
        shared = catalog.longest_shared_prefix(entry.session)
        label = session_id.find("_", 0, 9) + 1  # As in ses_…, which tells nothing apart.
        is_short = len(session_id) <= _WHOLE_LETTERS
        name = session_id if is_short else session_id[: max(label + letters, shared + 1)]
        if shared >= len(session_id):
            name = f"{entry.session.agent}:{name}"
        if entry.session.owner:
            name = f"{entry.session.owner}{OWNER_MARK}{name}"
        names.append(f"{name}~{entry.variant}" if entry.variant else name)
    return names


def _readings(name: str) -> list[tuple[str, str, str]]:
    """Return each way to read a name as an agent, an id and a side.

    An imported id may itself hold a colon or a tilde.
    """
    agent, colon, rest = name.partition(":")
    # Other tools call an agent by its product's name, which ends in "Code".
    owners = dict.fromkeys([agent.lower(), agent.lower().removesuffix("-code")])
    readings = []
    for owner, text in [*((each, rest) for each in owners), ("", name)] if colon else [("", name)]:
        prefix, tilde, variant = text.rpartition("~")
        readings += [(owner, text, ""), *([(owner, prefix, variant)] if tilde else [])]
    return readings
