"""Decide which of the user's sessions a share may get. In doubt, a session stays here."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any

import re2

from cly.ingest.pipeline.exclusions import Exclusions
from cly.store.filters import directory_spellings, place_of
from cly.store.library import Library
from cly.store.model import OWNER_MARK, Entry, Session
from cly.store.projects.identity import top_of
from cly.store.projects.scope import ProjectSettings
from cly.store.shares.libraries import teammates_library
from cly.store.shares.originals import Original, original_of
from cly.store.shares.report import HeldBack
from cly.store.shares.settings import Share, configured_shares
from cly.store.shares.tags import ALLOWED, WITHHELD, has_tag
from cly.store.tree.markers import TOMBSTONES, epoch_of
from cly.store.tree.native_union import is_other_version

_ID_LETTERS = 16  # The end of an id, which tells it apart whatever stands before it.
_WORD = re.compile(rb"[\w-]{%d,}" % _ID_LETTERS)


class Selection:
    def __init__(self, library: Library, share: Share) -> None:
        self._library, self._share = library, share
        self._exclusions, self._entries = Exclusions.configured(), library.sessions()
        self._is_excluded_at: dict[object, bool] = {}
        self.of_project = [entry for entry in self._entries if self._is_of_project(entry.session)]
        self.withheld = [entry for entry in self.of_project if self._is_withheld(entry)]
        closed = {_key(entry.session) for entry in self.withheld}
        self._open = {_key(e.session): e for e in self.of_project if _key(e.session) not in closed}
        recent = (e for e in self.of_project if (e.session.updated or "") >= (share.cutoff or ""))
        self.chosen: list[Entry] = []  # unless `objection` has one
        self.forks: list[HeldBack] = []  # and copies, of sessions that are not shared
        for entry in (each for each in recent if _key(each.session) in self._open):
            if not has_tag(entry, ALLOWED) and (descent := self._closed_descent(entry.session)):
                cause = f"it is {descent}, which is not shared"
                self.forks.append(HeldBack(entry.name, cause))
            else:
                self.chosen.append(entry)

    @cached_property
    def stamp(self) -> str:
        """Return what changes with each withdrawal or erasure, which other sessions may quote."""
        library, names = self._library, sorted(entry.name for entry in self.withheld)
        facts = [epoch_of(library.objects, library.tree()), *names]
        return hashlib.sha256("\n".join(facts).encode()).hexdigest()

    def other_origins(self) -> set[str]:
        """Return the origins of the repositories that have the same first commit, and stay out."""
        projects = (e.session.project for e in self._entries if not self._share.holds(e.session))
        root = self._share.root
        return {each.origin for each in projects if each and each.origin and each.root == root}

    def objection(self, entry: Entry) -> str:
        """Read a chosen session, and say what it tells of another project; empty if nothing."""
        if has_tag(entry, ALLOWED):
            return ""
        for text in self._texts(entry):
            if self._other_folders and (found := self._other_folders.search(text)):
                return f"it names {found[1].decode(errors='replace')}, which is not shared"
            if self._closed and (name := self._closed_session_in(text)):
                return f"it names the session {name}, which is not shared"
        return ""

    def _closed_session_in(self, text: bytes) -> str | None:
        """Return a session that the text has the id of, or a short name as cly prints them."""
        ends = {word[-_ID_LETTERS:] for word in _WORD.findall(text)}
        if found := ends & self._closed_by_end.keys():
            return self._closed_by_end[min(found)]
        for groups in _printed_names().findall(text):
            start = re.split(b"[:@]", b"".join(filter(None, groups)))[-1].decode().lower()
            if not any(session_id.lower().startswith(start) for _, session_id in self._open):
                names = (name for key, name in self._closed.items() if key.startswith(start))
                if name := next(names, None):
                    return name
        return None

    def _is_of_project(self, session: Session) -> bool:
        return self._share.holds(session) and not (
            place_of(session.directory or "").startswith(self._set_apart)
        )

    @cached_property
    def _set_apart(self) -> tuple[str, ...]:
        """Return the folders that [projects] declares to be projects of their own."""
        own = tuple(map(place_of, self._share.directories))
        alike = ProjectSettings.configured().filter_for(self._share.as_project(), None)
        places = map(place_of, alike.other_directories if alike else ())
        return tuple(each for each in places if not any(top.startswith(each) for top in own))

    def _is_withheld(self, entry: Entry) -> bool:
        session, place = entry.session, (entry.session.directory, entry.session.project)
        if place not in self._is_excluded_at:
            self._is_excluded_at[place] = self._exclusions.has_place_of(session)
        is_excluded = self._is_excluded_at[place] or self._exclusions.has_session(*_key(session))
        return is_excluded or has_tag(entry, WITHHELD)

    def _closed_descent(self, session: Session) -> str | None:
        """Name an ancestor that may not be shared, since a fork or a copy repeats what it said."""
        seen = set()
        while _key(session) not in seen:
            seen.add(_key(session))
            parent, original = session.forked_from, original_of(*_key(session))
            if original and (name := self._closed_original(original)):
                return f"a copy of {name}"
            if parent and (session.agent, parent) not in self._open:
                return f"a fork of {session.agent}:{parent}"
            own = original[:2] if original and not original.owner else (session.agent, parent or "")
            session = self._open[own].session if own in self._open else session
        return None

    def _closed_original(self, original: Original) -> str | None:
        """Return the name of an original that is not shared. One from a bundle is the user's."""
        agent, session_id, owner = original
        if not owner:
            return self._closed.get(session_id.lower())
        with teammates_library() as team:
            sides = team.catalog.copies(agent, session_id) if team.head() else ()
            if any(e.session.owner == owner and self._share.holds(e.session) for e in sides):
                return None
        return f"{owner}{OWNER_MARK}{agent}:{session_id}"

    def _texts(self, entry: Entry) -> Iterator[bytes]:
        yield entry.session.title.encode()
        yield from (message.content.encode() for message in self._library.messages(entry))
        for file in () if self._share.prose_only else entry.session.native:
            if not is_other_version(file):
                yield f"{file.name} {file.path}".encode()
                yield from self._library.native(entry, file.name)

    @cached_property
    def _closed(self) -> dict[str, str]:
        """Return the names of the sessions that the team must not see, by their lower-case ids."""
        names = [entry.name.partition("~")[0] for entry in self._entries]
        for path, _ in self._library.walk(TOMBSTONES):
            names.append(":".join(path.removesuffix(".json").split("/")[1:]))
        if any(each.id != self._share.id for each in configured_shares().values()):
            with teammates_library() as team:
                others = (e for e in team.sessions() if not self._share.holds(e.session))
                names += [entry.name.partition("~")[0] for entry in others]
        found = {name.partition(":")[2].lower(): name for name in names}
        for _, session_id in self._open:
            found.pop(session_id.lower(), None)
        return found

    @cached_property
    def _closed_by_end(self) -> dict[bytes, str]:
        return {name.encode()[-_ID_LETTERS:]: name for name in self._closed.values()}

    @cached_property
    def _other_folders(self) -> Any:
        """Return a pattern for the checkouts of other projects, and for excluded folders."""
        own = {top_of(entry.session) or "" for entry in self.of_project}
        places = tuple(map(place_of, filter(None, {*own, *self._share.directories})))
        sessions = (entry.session for entry in self._entries if entry.session.project)
        tops = {(top_of(each) or "", each.origin.home if each.origin else "") for each in sessions}
        for name in filter(None, map(os.path.expandvars, self._exclusions.directories)):
            tops |= {(each, os.path.expanduser("~")) for each in directory_spellings(name)}
        spellings = set()
        for top, home in tops:
            place = place_of(top)
            # A folder around the project, or inside it, is named by every session of the project.
            if not place.startswith(places) and not any(each.startswith(place) for each in places):
                spellings |= {top, json.dumps(top)[1:-1], top.replace("\\", "\\\\")}
                if home and top.startswith(f"{home}/"):
                    spellings.add(f"~{top.removeprefix(home)}")
        if not spellings:
            return None
        folders = b"|".join(re2.escape(os.fsencode(each)) for each in sorted(spellings))
        return _compiled(rb"(?:^|[^\w.~-]|\\[nt])(%s)\.?(?:[^\w.-]|$)" % folders)


@cache
def _printed_names() -> Any:
    """Return a pattern for the names that the brief, `blame`, `list` and `search` print."""
    name = rb"([\w:@.-]*[\w-]{4})"
    command = rb"cly show (?:--from \d+ )?(?:-- )?'?" + name
    row = rb'(?:^|\\n|[\s"])' + name + rb"  +[a-z-]+  +\d{4}-\d\d-\d\d \d\d:\d\d"
    return _compiled(command + b"|" + row)


def _compiled(pattern: bytes) -> Any:
    options = re2.Options()
    options.encoding, options.max_mem = re2.Options.Encoding.LATIN1, 64 << 20
    return re2.compile(pattern, options)


def _key(session: Session) -> tuple[str, str]:
    return session.agent, session.session_id
