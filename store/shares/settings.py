"""Read the config file's [shares.NAME] tables."""

import hashlib
from functools import cached_property
from typing import Annotated

import msgspec

from cly.store.config.file import editing_config
from cly.store.config.locations import config_path
from cly.store.config.settings import read_table
from cly.store.errors import ClyError, ConfigInvalid
from cly.store.filters import MINE, THEIRS, place_of
from cly.store.model import Project, Session
from cly.store.remotes.settings import Remote
from cly.store.system.times import parse_time

# ASCII alone, so that no name can look like another.
MEMBER_NAME = rf"\A(?!(?:{MINE}|{THEIRS})\Z)[a-z0-9](?:[a-z0-9._-]{{0,38}}[a-z0-9])?\Z"
MemberName = Annotated[str, msgspec.Meta(pattern=MEMBER_NAME)]


class Share(Remote, frozen=True, omit_defaults=True, kw_only=True, dict=True):
    """This is a place, and the project whose sessions go there."""

    member: MemberName  # what the teammates call this machine's user
    project: str
    root: str | None = None
    origins: tuple[str, ...] = ()
    directories: tuple[str, ...] = ()  # the checkouts in which the share was added
    since: str | None = None
    prose_only: bool = False

    @cached_property
    def cutoff(self) -> str | None:
        """Return `since` in the stored form, however the config file spells it."""
        try:
            return self.since and parse_time(self.since)
        except ValueError:
            message = f"{config_path()}: since = {self.since!r} is no date."
            raise ConfigInvalid(message, hint='Write it as "2026-03-01".') from None

    def holds(self, session: Session) -> bool:
        """Tell whether a session is of the shared project.

        A root commit alone does not count where there is an origin, because every repository
        that began as a clone of one template has the same.
        """
        project = session.project
        if not project:
            return False
        if project.origin and project.origin in self.origins:
            return True
        is_here = place_of(session.directory or "").startswith((*map(place_of, self.directories),))
        has_no_origin = not (project.origin or self.origins)
        return bool(self.root) and project.root == self.root and (is_here or has_no_origin)

    def as_project(self, place: str = "") -> Project:
        return Project(self.project, self.root, next(iter(self.origins), None), place)

    def project_marks(self) -> tuple[str, ...]:
        """Return hashes by which another member can tell that they share the same project."""
        facts = filter(None, [self.root, *self.origins])
        return tuple(hashlib.sha256(fact.encode()).hexdigest() for fact in facts)


def configured_shares() -> dict[str, Share]:
    return read_table("shares", dict[str, Share])


def named_share(name: str) -> Share:
    if share := configured_shares().get(name):
        return share
    hint = "`cly share list` shows them, and `cly share add NAME URL` adds one."
    raise ClyError("No share has that name.", hint=hint, code="share-not-found")


def save_share(name: str, share: Share | None) -> None:
    """Write a share to the config file, or with None take it out."""
    import tomlkit

    with editing_config() as document:
        shares = document.setdefault("shares", tomlkit.table(is_super_table=True))
        if share:
            shares[name] = msgspec.to_builtins(share)
        else:
            del shares[name]
