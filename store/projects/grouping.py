"""Group sessions by project, for tables and menus."""

import os
from collections import Counter
from collections.abc import Iterable

from cly.store.model import Session
from cly.store.projects.identity import top_of
from cly.store.projects.scope import ProjectSettings

_Checkout = tuple[str, str | None, str | None]  # its top, its root commit and its origin


class ProjectFolders:
    """This names each project by the top of its most used checkout on this machine."""

    def __init__(self, counted: Iterable[tuple[Session, int]]) -> None:
        uses = Counter[_Checkout]()
        samples: dict[_Checkout, Session] = {}
        for session, count in counted:
            if checkout := _checkout(session):
                uses[checkout] += count
                samples[checkout] = session
        self._folders: dict[_Checkout, str] = {}
        settings = ProjectSettings.configured()
        order = sorted(uses, key=lambda one: (not os.path.isdir(one[0]), -uses[one], one[0]))
        for first in order:
            project = samples[first].project
            if first in self._folders or not project:
                continue
            self._folders[first] = first[0]
            if alike := settings.filter_for(project, first[0], whole=True):
                for other in order:
                    if other not in self._folders and alike.holds(samples[other]):
                        self._folders[other] = first[0]

    def folder_of(self, session: Session) -> str | None:
        """Return the folder that names the session's project, or else its own directory."""
        checkout = _checkout(session)
        return self._folders.get(checkout, checkout[0]) if checkout else session.directory


def _checkout(session: Session) -> _Checkout | None:
    top, project = top_of(session), session.project
    return (top, project.root, project.origin) if top and project else None
