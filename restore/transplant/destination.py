"""Decide where a session goes: which store, which directory, and which paths change for that."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from cly.ingest.agents.registry import reader_for
from cly.restore.transplant.rewriting.spellings import is_windows, normalized
from cly.store.config.locations import home
from cly.store.errors import UsageError
from cly.store.model import Session
from cly.store.projects.clones import directory_here
from cly.store.system.unicode_paths import as_on_disk, nfc, same_path


def local_directory(text: str) -> str:
    """Return the directory's real path, after which agents name their folders."""
    return os.path.realpath(as_on_disk(os.path.expanduser(text)))


def require_text(directory: str) -> None:
    """Refuse a directory whose name is not text, since agents record it in JSON."""
    try:
        directory.encode()
    except UnicodeEncodeError:
        hint = "Rename it, or choose another directory."
        raise UsageError(f"The name of {directory} is not UTF-8.", hint=hint) from None


def parse_mappings(pairs: Sequence[str]) -> dict[str, str]:
    """Parse the `OLD=NEW` of --map-dir. OLD is the origin's, so it is not looked for here."""
    mappings = {}
    for pair in pairs:
        old, _, new = pair.partition("=")
        if not normalized(old) or not new:
            hint = "Write it as OLD=NEW, where OLD is an absolute path on the other machine."
            raise UsageError(f"--map-dir {pair!r} is not a mapping.", hint=hint)
        mappings[normalized(old)] = local_directory(new)
    return mappings


def mapped(path: str | None, mappings: Mapping[str, str]) -> str | None:
    """Return `path` under the longest mapping that covers it, if one does."""
    path = normalized(path or "")
    separator = "\\" if is_windows(path) else "/"
    for old in sorted(mappings, key=lambda old: -len(nfc(old))):
        top = nfc(normalized(old))
        if top and f"{nfc(path)}{separator}".startswith(top + separator):
            below = path.split(separator)[top.count(separator) + 1 :]
            return as_on_disk(os.path.normpath(os.path.join(mappings[old], *below)))
    return None


def own_directory(session: Session) -> str | None:
    """Return the directory that it ran in, or else its place in this machine's clone."""
    # A teammate does not get to choose a directory on this machine.
    return directory_here(session, None if session.owner else _usual_directory(session))


def _usual_directory(session: Session) -> str | None:
    """Return the directory that it ran in, with the origin's home changed to ours."""
    origin, directory = session.origin, session.directory
    if origin and origin.home != home() and (moved := mapped(directory, {origin.home: home()})):
        return os.path.realpath(moved)
    if directory and os.path.isabs(directory) and "\0" not in directory:
        return as_on_disk(directory)
    return None


def bundle_directory(session: Session, others: Sequence[Session], into: str | None) -> str:
    """Return the directory that a bundle's session is restored into.

    A bundle goes to where the user is. Only the home folder is taken for "anywhere".
    """
    base = into or os.path.realpath(os.getcwd())
    own = own_directory(session)
    if not into and base == os.path.realpath(home()) and own and os.path.isdir(own):
        return os.path.realpath(own)
    # One that ran below another session's directory keeps its place, if that exists here.
    tops = sorted((other.directory for other in others if other.directory), key=len)
    below = next(filter(None, (mapped(session.directory, {top: base}) for top in tops)), base)
    return below if os.path.isdir(below) and Path(below).is_relative_to(base) else base


def store_for(session: Session, *, is_bundled: bool) -> Path:
    """Return the agent's store, or another of the user's if the session came from there."""
    usual = reader_for(session.agent).stores(os.environ)[0].absolute()
    origin = session.origin
    if is_bundled or not origin or same_path(origin.store, str(usual)):
        return usual
    from cly.ingest.agents.stores import configured_stores

    # A variable that is set now says where the user wants it.
    if reader_for(session.agent).stores({"HOME": home()})[0].absolute() != usual:
        return usual
    stores = configured_stores(session.agent)
    return next((each for each in stores if same_path(str(each), origin.store)), usual)


def path_changes(
    session: Session, store: Path | None, directory: str, mappings: Mapping[str, str]
) -> dict[str, str]:
    origin = session.origin
    known = {origin.store: str(store)} if origin and store else {}
    known |= {origin.home: home()} if origin else {}
    changes = {normalized(old): new for old, new in known.items()} | dict(mappings)
    changes[normalized(session.directory or "")] = directory
    changes.pop("", None)
    return changes
